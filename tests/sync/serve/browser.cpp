#include "browser.h"

#include <array>

#include <fcntl.h>
#include <gmock/gmock.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <keelson/core/file.h>

#include "support/eventually.h"
#include "support/must.h"

namespace keelson::test {
namespace {

int make_named_pipe(const std::string& path) {
  // Open for both directions, so as not to wait for the other end.
  const int pipe = mkfifo(path.c_str(), 0600) == 0 ? ::open(path.c_str(), O_RDWR | O_CLOEXEC) : -1;
  if (pipe < 0) throw std::runtime_error("can't make " + path);
  return pipe;
}

}  // namespace

Browser::Browser(const std::string& folder) : log_(folder + "/chromium.log") {
  const auto chromium = find_program("chromium");
  if (!chromium) throw std::runtime_error("this test needs Debian's package chromium");
  commands_ = make_named_pipe(folder + "/commands");
  replies_ = make_named_pipe(folder + "/replies");
  const Command command{
      .program = "sh",
      .arguments = {"-c", "exec \"$@\" 3<commands 4>replies", "sh", *chromium, "--headless",
                    "--remote-debugging-pipe", "--user-data-dir=" + folder + "/profile",
                    "--no-sandbox", "--disable-gpu", "--no-first-run", "--no-proxy-server",
                    "--disable-background-networking", "--disable-component-update",
                    "--disable-sync", "--disable-extensions", "--disable-breakpad",
                    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
                    "--window-size=1400,900", "about:blank"},
      .environment = {{"HOME", folder}},
      .directory = folder};
  process_ = must(Process::start(command, log_));
  Json tab = call("Target.createTarget", Json::object({{"url", "about:blank"}}));
  tab["flatten"] = true;
  session_ = call("Target.attachToTarget", tab).get("sessionId").string_or();
  for (const char* method : {"Runtime.enable", "Network.enable", "Log.enable"}) call(method);
  call("Emulation.setFocusEmulationEnabled", Json::object({{"enabled", true}}));
}

Browser::~Browser() {
  // It ends with its pipe.
  close(commands_);
  if (!process_->wait(std::chrono::seconds(10))) process_->stop(std::chrono::seconds(5));
  close(replies_);
}

Json Browser::receive() {
  while (unread_.find('\0') == std::string::npos) {
    pollfd wanted{.fd = replies_, .events = POLLIN};
    std::array<char, 65536> buffer{};
    const ssize_t size =
        poll(&wanted, 1, 120'000) > 0 ? read(replies_, buffer.data(), buffer.size()) : 0;
    if (size <= 0) throw std::runtime_error("Chromium doesn't answer: " + must(read_file(log_)));
    unread_.append(buffer.data(), size);
  }
  const std::size_t end = unread_.find('\0');
  Json message = must(Json::parse(unread_.substr(0, end)));
  unread_.erase(0, end + 1);
  return message;
}

Json Browser::call(const std::string& method, const Json& parameters) {
  Json request = Json::object({{"id", ++last_id_}, {"method", method}, {"params", parameters}});
  if (!session_.empty()) request["sessionId"] = session_;
  const std::string text = request.dump() + '\0';
  if (write(commands_, text.data(), text.size()) != std::ssize(text)) {
    throw std::runtime_error("can't write to Chromium");
  }
  while (true) {
    const Json message = receive();
    const Json& news = message["params"];
    if (message.contains("error")) throw std::runtime_error(method + ": " + message.dump());
    if (message["id"] == last_id_) return message["result"];
    if (message["method"] == "Network.requestWillBeSent") {
      requested.emplace_back(news["request"]["url"].string_or());
    } else if (message["method"] == "Runtime.exceptionThrown" ||
               news["entry"]["source"] == "security") {
      faults.push_back(news.dump());
    }
  }
}

Json Browser::evaluate(const std::string& expression) {
  const Json reply =
      call("Runtime.evaluate", Json::object({{"expression", expression}, {"returnByValue", true}}));
  if (reply.contains("exceptionDetails")) throw std::runtime_error(reply["result"].dump());
  return reply["result"]["value"];
}

void Browser::open(const std::string& url) { call("Page.navigate", Json::object({{"url", url}})); }

void Browser::press(const std::string& key) {
  Json event = Json::object({{"type", "keyDown"}, {"key", key}});
  if (key == "Enter") {
    event["text"] = "\r";
    event["windowsVirtualKeyCode"] = 13;
  }
  call("Input.dispatchKeyEvent", event);
  event["type"] = "keyUp";
  call("Input.dispatchKeyEvent", event);
}

void Browser::type(const std::string& text) {
  call("Input.insertText", Json::object({{"text", text}}));
}

void Browser::drag(const std::string& selector, double from, double to) {
  const Json box = evaluate("document.querySelector(" + Json(selector).dump() +
                            ").getBoundingClientRect().toJSON()");
  for (const auto& [step, fraction] :
       {std::pair{"mousePressed", from}, {"mouseMoved", to}, {"mouseReleased", to}}) {
    call("Input.dispatchMouseEvent",
         Json::object({{"type", step},
                       {"button", "left"},
                       {"clickCount", 1},
                       {"x", box["x"].double_or() + box["width"].double_or() * fraction},
                       {"y", box["y"].double_or() + box["height"].double_or() / 2}}));
  }
}

testing::AssertionResult Browser::shows(const std::string& selector, const std::string& pattern) {
  std::string text;
  testing::AssertionResult result = eventually([&] {
    text = evaluate("[...document.querySelectorAll(" + Json(selector).dump() +
                    ")].map((node) => node.textContent).join('|')")
               .string_or();
    return testing::Value(text, testing::ContainsRegex(pattern));
  });
  return result << ": " << selector << " shows " << text;
}

}  // namespace keelson::test
