# Completion for keelson in fish. The program itself says what may come next.

function __keelson_complete
    set -l words (commandline --current-process --tokenize --cut-at-cursor)
    set -l typed (commandline --current-token --cut-at-cursor | string unescape)
    set -l program (string replace --regex '^~/' $HOME/ -- $words[1])
    type --query $program; or return
    set -l lines ($program __complete $words[2..] "$typed" 2>/dev/null)
    set -q lines[1]; or return
    set -l head (string split \t -- $lines[1])
    set -l rest (string sub --start (math (string length -- "$head[2]") + 1) -- "$typed")

    set -l found $lines[2..]
    switch $head[1]
        case files
            set found (__fish_complete_path "$rest")
        case folders
            set found (__fish_complete_directories "$rest" '')
    end
    string join \n -- "$head[2]"$found
end

complete --command keelson --erase
complete --command keelson --no-files --arguments '(__keelson_complete)'
