#include <filesystem>
#include <fstream>

#include <keelson/core/json.h>
#include <keelson/sandbox/audit.h>

namespace keelson::sandbox {
namespace {

AuditedWrite audited_write(const Json& event) {
  const Json& target = event["objectRef"];
  std::string resource(target["resource"].string_or());
  if (const auto part = target["subresource"].string_or(); !part.empty()) {
    resource.append("/").append(part);
  }
  return {.user = std::string(event["user"]["username"].string_or()),
          .verb = std::string(event["verb"].string_or()),
          .resource = std::move(resource),
          .ns = std::string(target["namespace"].string_or()),
          .name = std::string(target["name"].string_or()),
          .status = static_cast<int>(event["responseStatus"]["code"].int_or())};
}

}  // namespace

bool WriteFilter::matches(const AuditedWrite& write) const {
  const auto fits = [](const std::string& wanted, const std::string& value) {
    return wanted.empty() || wanted == value;
  };
  return fits(user, write.user) && fits(verb, write.verb) && fits(resource, write.resource) &&
         fits(ns, write.ns) && fits(name, write.name) &&
         (except_resource.empty() || except_resource != write.resource);
}

AuditLog AuditLog::from_now() const {
  AuditLog later = *this;
  std::error_code error;
  const auto size = std::filesystem::file_size(path_, error);
  if (!error) later.offset_ = size;
  return later;
}

Result<std::vector<AuditedWrite>> AuditLog::writes(const WriteFilter& filter) const {
  std::ifstream file(path_, std::ios::binary);
  if (!file) return fail(Code::not_found, "can't open the audit log " + path_);
  std::string line;
  if (offset_ > 0) {
    // The offset may lie within a line that was being written.
    file.seekg(static_cast<std::streamoff>(offset_ - 1));
    std::getline(file, line);
  }
  std::vector<AuditedWrite> found;
  while (std::getline(file, line) && !file.eof()) {
    const auto event = Json::parse(line);
    if (!event) return fail(event.error().during("read " + path_));
    AuditedWrite write = audited_write(*event);
    if (filter.matches(write)) found.push_back(std::move(write));
  }
  return found;
}

Result<std::size_t> AuditLog::count(const WriteFilter& filter) const {
  return KEELSON_TRY(writes(filter)).size();
}

Result<std::map<std::string, std::size_t>> AuditLog::tally(const WriteFilter& filter) const {
  std::map<std::string, std::size_t> counts;
  for (const AuditedWrite& write : KEELSON_TRY(writes(filter))) {
    ++counts[write.user + " " + write.verb + " " + write.resource];
  }
  return counts;
}

}  // namespace keelson::sandbox
