#pragma once

#include <memory>
#include <string>

#include "../backend_flags.h"
#include "backend.h"
#include "manifests.h"

// What the object commands share in dealing with the user.
namespace keelson::cli {

/// Connects as the flags say, and shows each of the backend's warnings once.
[[nodiscard]] Result<std::unique_ptr<Backend>> connect(const Context& context,
                                                       const BackendFlags& flags);

/// Reads the files that the backend takes. Only Nomad's own need its server.
[[nodiscard]] ParseFile file_parser(const Context& context, const BackendFlags& flags);

/// Prints errors as they happen, so that a command can carry on with its other objects.
class Failures {
 public:
  explicit Failures(const Context& context) : context_(context) {}

  /// Whether it makes sense to carry on: not once interrupted, or without a server.
  bool add(const Error& error);
  [[nodiscard]] bool any() const { return any_; }
  /// The command's result.
  [[nodiscard]] Result<> result() const;

 private:
  const Context& context_;
  bool any_ = false;
  std::string advice_;  // The last that was given: many objects often fail for one reason.
};

/// Ctrl-C is how a watch ends, so it is no failure.
[[nodiscard]] Result<> until_interrupted(Result<> result);

/// Such as `No events found in shop namespace.`, on standard error.
void say_none_found(const Context& context, const std::string& what, const std::string& ns);

[[nodiscard]] Flag dry_run_flag(std::string* target);
[[nodiscard]] DryRun dry_run_of(const std::string& flag);
/// What ends each line of a dry run's output.
[[nodiscard]] std::string dry_run_suffix(DryRun dry_run);

}  // namespace keelson::cli
