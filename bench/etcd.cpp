#include "etcd.h"

#include <array>
#include <map>

#include <nghttp2/nghttp2.h>
#include <protozero/pbf_writer.hpp>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

namespace keelson::bench {
namespace {

nghttp2_nv grpc_header(std::string_view name, std::string_view value) {
  const auto bytes = [](std::string_view text) {
    return reinterpret_cast<std::uint8_t*>(const_cast<char*>(text.data()));
  };
  return {bytes(name), bytes(value), name.size(), value.size(), NGHTTP2_NV_FLAG_NONE};
}

}  // namespace

struct EtcdWriter::State {
  struct Put {
    std::string unsent;
    bool succeeded = false;
  };

  int descriptor = -1;
  nghttp2_session* session = nullptr;
  std::map<std::int32_t, Put> open;
  bool refused = false;

  ~State() {
    nghttp2_session_del(session);
    if (descriptor >= 0) close(descriptor);
  }

  static ssize_t on_send(nghttp2_session* /*session*/, std::int32_t id, std::uint8_t* out,
                         std::size_t room, std::uint32_t* flags, nghttp2_data_source* /*source*/,
                         void* self) {
    std::string& unsent = static_cast<State*>(self)->open[id].unsent;
    const std::size_t size = unsent.copy(reinterpret_cast<char*>(out), room);
    if (unsent.erase(0, size).empty()) *flags |= NGHTTP2_DATA_FLAG_EOF;
    return static_cast<ssize_t>(size);
  }

  static int on_header(nghttp2_session* /*session*/, const nghttp2_frame* frame,
                       const std::uint8_t* name, std::size_t name_size, const std::uint8_t* value,
                       std::size_t value_size, std::uint8_t /*flags*/, void* self) {
    if (std::string_view(reinterpret_cast<const char*>(name), name_size) == "grpc-status") {
      static_cast<State*>(self)->open[frame->hd.stream_id].succeeded =
          value_size == 1 && value[0] == '0';
    }
    return 0;
  }

  static int on_close(nghttp2_session* /*session*/, std::int32_t id, std::uint32_t /*code*/,
                      void* self) {
    State& state = *static_cast<State*>(self);
    if (!state.open[id].succeeded) state.refused = true;
    state.open.erase(id);
    return 0;
  }

  [[nodiscard]] bool send_all() const {
    std::string output;
    const std::uint8_t* data = nullptr;
    for (ssize_t size = 0; (size = nghttp2_session_mem_send(session, &data)) > 0;) {
      output.append(reinterpret_cast<const char*>(data), static_cast<std::size_t>(size));
    }
    return output.empty() ||
           send(descriptor, output.data(), output.size(), MSG_NOSIGNAL) == std::ssize(output);
  }

  Result<> exchange(std::size_t most_open) {
    std::array<std::uint8_t, 16384> input{};
    while (send_all() && !refused) {
      if (open.size() <= most_open) return {};
      const ssize_t size = recv(descriptor, input.data(), input.size(), 0);
      if (size <= 0) break;
      if (nghttp2_session_mem_recv(session, input.data(), static_cast<std::size_t>(size)) < 0)
        break;
    }
    return fail(Code::unavailable, refused ? "etcd refused a put" : "lost the connection to etcd");
  }
};

EtcdWriter::EtcdWriter(std::unique_ptr<State> state) : state_(std::move(state)) {}
EtcdWriter::EtcdWriter(EtcdWriter&&) noexcept = default;
EtcdWriter::~EtcdWriter() = default;

Result<EtcdWriter> EtcdWriter::connect(const std::string& socket) {
  auto state = std::make_unique<State>();
  sockaddr_un address{.sun_family = AF_UNIX};
  if (socket.size() >= sizeof address.sun_path) {
    return fail(Code::invalid, socket + " is too long for a socket; set TMPDIR to a shorter path");
  }
  socket.copy(address.sun_path, socket.size());
  state->descriptor = ::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (::connect(state->descriptor, reinterpret_cast<sockaddr*>(&address), sizeof address) != 0) {
    return fail(Code::unavailable, "can't connect to etcd at " + socket);
  }
  const timeval patience{.tv_sec = 120};
  setsockopt(state->descriptor, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);

  nghttp2_session_callbacks* callbacks = nullptr;
  if (nghttp2_session_callbacks_new(&callbacks) != 0) throw std::bad_alloc();
  nghttp2_session_callbacks_set_on_header_callback(callbacks, State::on_header);
  nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, State::on_close);
  const int created = nghttp2_session_client_new(&state->session, callbacks, state.get());
  nghttp2_session_callbacks_del(callbacks);
  if (created != 0) throw std::bad_alloc();
  nghttp2_submit_settings(state->session, NGHTTP2_FLAG_NONE, nullptr, 0);
  return EtcdWriter(std::move(state));
}

Result<> EtcdWriter::put(std::string_view key, std::string_view value) {
  // A byte that says "not compressed", the size in four, then a PutRequest.
  constexpr std::size_t prefix = 5;
  std::string message(prefix, '\0');
  protozero::pbf_writer request(message);
  request.add_bytes(1, key.data(), key.size());
  request.add_bytes(2, value.data(), value.size());
  for (std::size_t i = 1; i < prefix; ++i) {
    message[i] = static_cast<char>((message.size() - prefix) >> (8 * (prefix - 1 - i)));
  }

  const std::array headers = {
      grpc_header(":method", "POST"),    grpc_header(":scheme", "http"),
      grpc_header(":authority", "etcd"), grpc_header(":path", "/etcdserverpb.KV/Put"),
      grpc_header("te", "trailers"),     grpc_header("content-type", "application/grpc")};
  const nghttp2_data_provider body{.source = {}, .read_callback = State::on_send};
  const std::int32_t id = nghttp2_submit_request(state_->session, nullptr, headers.data(),
                                                 headers.size(), &body, nullptr);
  if (id < 0) return fail(Code::unknown, nghttp2_strerror(id));
  state_->open[id].unsent = std::move(message);
  constexpr std::size_t most_open = 64;
  return state_->exchange(most_open);
}

Result<> EtcdWriter::finish() { return state_->exchange(0); }

}  // namespace keelson::bench
