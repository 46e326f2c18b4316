#include "part_flags.h"

#include <set>

#include <keelson/core/names.h>
#include <keelson/core/text.h>
#include <keelson/runtime/part.h>

namespace keelson::cli {

Result<ChosenPart> choose_part(const Context& context, const PartFlags& flags) {
  std::set<std::string> namespaces(flags.namespaces.begin(), flags.namespaces.end());
  if (!context.config.ns.empty()) namespaces.insert(context.config.ns);
  for (const std::string& ns : namespaces) {
    if (!is_dns_label(ns)) return usage_error(quote(ns) + " is not the name of a namespace");
  }
  Result<Selector> selector = Selector::parse(flags.selector);
  if (!selector) return usage_error("--selector: " + selector.error().text());

  ChosenPart part{{namespaces.begin(), namespaces.end()}, std::move(*selector)};
  part.lease = lease_of_part("keelson", part.namespaces, part.selector);
  if (flags.lease.empty()) return part;
  const Key given = Key::parse(flags.lease);
  // Otherwise one more namespace in the list could move the lease, and elect a second leader.
  if (given.ns.empty() && part.namespaces.size() > 1) {
    return usage_error("with several namespaces, give --lease as NAMESPACE/NAME");
  }
  part.lease = {given.ns.empty() ? part.lease.ns : given.ns, given.name};
  if (!is_dns_label(part.lease.ns) || !is_dns_subdomain(part.lease.name)) {
    return usage_error("--lease must be NAME or NAMESPACE/NAME, not " + quote(flags.lease));
  }
  return part;
}

}  // namespace keelson::cli
