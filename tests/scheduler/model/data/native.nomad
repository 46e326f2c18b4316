job "native" {
  meta { team = "shop" }

  group "front" {
    count = 2
    network {
      port "http" { to = 8080 }
    }
    service {
      name     = "front"
      provider = "nomad"
      port     = "http"
      tags     = ["a", "b"]
    }
    update { min_healthy_time = "0s" }
    task "web" {
      driver       = "docker"
      kill_timeout = "1s"
      kill_signal  = "SIGKILL"
      config {
        image    = "keelson.test/busybox:1"
        command  = "sh"
        args     = ["-c", "echo $0 ${NOMAD_GROUP_NAME} $MOOD; sleep 9999", "one"]
        ports    = ["http"]
        cap_drop = ["net_raw"]
      }
      env { MOOD = "calm" }
      template {
        data        = "{{ env \"NOMAD_JOB_NAME\" }}"
        destination = "local/name"
      }
    }
  }

  # Neither of these can be placed: there is no Consul, and no such driver.
  group "back" {
    count = 0
    service {
      name = "back"
      port = "5432"
    }
    task "db" {
      driver = "exec"
      config { command = "/bin/db" }
      resources { memory = 64 }
    }
  }
}
