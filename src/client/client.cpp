#include <keelson/api/object_parts.h>
#include <keelson/client/client.h>

#include "attempts.h"
#include "hooks.h"
#include "session.h"

namespace keelson {
namespace {

Result<Object> send_for_object(detail::Attempts attempts) {
  const net::Response response = KEELSON_TRY(attempts.send());
  Result<Object> object = detail::decode_object(response.body);
  if (!object) return attempts.failure(object.error());
  return object;
}

}  // namespace

Result<Client> Client::create(Config config) {
  auto session = detail::Session::create(std::move(config));
  if (!session) return fail(session.error().during("configure the client"));
  Client client;
  client.session_ = *std::move(session);
  client.hooks_ = std::make_shared<detail::Hooks>();
  client.field_manager_ = client.config().field_manager;
  client.timeout_ = client.config().timeout;
  client.protobuf_ = client.config().protobuf;
  return client;
}

Result<Client> Client::from_environment(const ConfigOverrides& overrides) {
  return create(KEELSON_TRY(Config::load(overrides)));
}

const Config& Client::config() const { return session_->config; }

Client Client::with_json() const {
  Client copy = *this;
  copy.protobuf_ = false;
  return copy;
}

Client Client::with_timeout(std::chrono::milliseconds timeout) const {
  Client copy = *this;
  copy.timeout_ = timeout;
  return copy;
}

Client Client::with_field_manager(std::string name) const {
  Client copy = *this;
  copy.field_manager_ = std::move(name);
  return copy;
}

Client Client::with_stop(std::stop_token stop) const {
  Client copy = *this;
  copy.stop_ = std::move(stop);
  return copy;
}

Client Client::for_lease() const {
  Client copy = *this;
  copy.lease_ = true;
  return copy;
}

Client Client::with_own_hooks() const {
  Client copy = *this;
  copy.hooks_ = std::make_shared<detail::Hooks>();
  return copy;
}

Hook Client::observe(std::function<void(const RequestInfo&)> observer) const {
  return hooks_->observers.add(std::move(observer));
}

Hook Client::guard_writes(std::function<Result<>()> guard) const {
  return hooks_->guards.add(std::move(guard));
}

Result<Object> Client::get(const Resource& resource, const Key& key, const GetOptions& options,
                           std::stop_token stop) const {
  auto operation = KEELSON_TRY(
      detail::operation_on("get", detail::Scope::object, resource, key, options.subresource));
  operation.accept = detail::accept_for(resource, protobuf_, options.subresource,
                                        options.metadata_only ? "PartialObjectMetadata" : "");
  operation.add("resourceVersion", options.resource_version);
  return send_for_object({*this, std::move(operation), stop});
}

Result<Object> Client::send(const Write& write, std::stop_token stop) const {
  auto operation = KEELSON_TRY(detail::write_operation(write, protobuf_, field_manager_));
  return send_for_object({*this, std::move(operation), stop});
}

Result<Object> Client::update(const Resource& resource, const Object& read,
                              const std::function<void(Json&)>& edit, const WriteOptions& options,
                              std::stop_token stop) const {
  const Key key = read.key();
  const auto refuse = [&](Code code, std::string message) {
    return fail({.code = code,
                 .message = std::move(message),
                 .operation = detail::describe("update", resource, key, options.subresource)});
  };
  if (read.resource_version().empty()) {
    return refuse(Code::invalid, "the object was not read from the server; use replace or apply");
  }
  Object whole = read;
  if (read.encoding() != Encoding::json || read.kind() != resource.kind ||
      detail::ObjectAccess::is_partial(read)) {
    whole = KEELSON_TRY(with_json().get(resource, key, {}, stop));
    if (whole.resource_version() != read.resource_version()) {
      return refuse(Code::conflict, "the object has changed since it was read; read it again");
    }
  }
  const Json before = KEELSON_TRY(whole.json());
  Json after = before;
  edit(after);
  if (after == before) return whole;

  // Whatever the edit did, it applies to this object at this version.
  after["metadata"]["resourceVersion"] = read.resource_version();
  Write write = Write::replace(resource, key.ns, std::move(after), options);
  write.key = key;
  return send(write, stop);
}

Result<> Client::remove_all(const Resource& resource, std::string_view ns, const ListOptions& which,
                            const DeleteOptions& options, std::stop_token stop) const {
  const Key key{.ns = std::string(ns)};
  auto operation = KEELSON_TRY(
      detail::operation_on("deletecollection", detail::Scope::one_namespace, resource, key));
  operation.method = "DELETE";
  operation.accept = detail::accept_for(resource, protobuf_, {});
  operation.content_type = "application/json";
  operation.body = detail::delete_body(options).dump();
  operation.add("labelSelector", which.label_selector);
  operation.add("fieldSelector", which.field_selector);

  // The answer lists all that was deleted, and may be of any size.
  detail::Attempts attempts(*this, std::move(operation), stop);
  net::ResponseStream answer = KEELSON_TRY(attempts.open());
  while (true) {
    const auto chunk = answer.read(detail::Attempts::stop_for(*this, stop));
    if (!chunk) return attempts.failure(chunk.error());
    if (chunk->empty()) return {};
  }
}

Result<net::Response> Client::request(const RawRequest& request, std::stop_token stop) const {
  auto operation = KEELSON_TRY(detail::raw_operation(request));
  return detail::Attempts(*this, std::move(operation), stop).send();
}

Result<net::ResponseStream> Client::stream(const RawRequest& request, std::stop_token stop) const {
  auto operation = KEELSON_TRY(detail::raw_operation(request));
  return detail::Attempts(*this, std::move(operation), stop, net::no_deadline)
      .open(net::Lane::watch);
}

}  // namespace keelson
