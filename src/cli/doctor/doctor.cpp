#include <array>
#include <memory>

#include <fmt/format.h>

#include <keelson/core/text.h>

#include "../commands.h"
#include "../edge.h"
#include "examination.h"
#include "permissions.h"

namespace keelson::cli {
namespace doctor {
namespace {

struct Flags {
  std::vector<std::string> components;
  std::string user;
  PartFlags part;
  std::string edge_namespace;
  Duration timeout = std::chrono::seconds(5);
  std::string output = "text";
};

std::pair<std::string_view, Style> word_for(Verdict verdict) {
  constexpr std::array<std::pair<std::string_view, Style>, 4> words{{{"ok", Style::green},
                                                                     {"skipped", Style::dim},
                                                                     {"warning", Style::yellow},
                                                                     {"failed", Style::red}}};
  return words.at(static_cast<std::size_t>(verdict));
}

void print_finding(const Terminal& out, const Finding& finding) {
  const auto [word, style] = word_for(finding.verdict);
  out.write(fmt::format("{} {:<12} {}\n", out.paint(style, fmt::format("{:<8}", word)),
                        finding.check, printable(finding.message)));
  if (!finding.fix.empty()) out.write(fmt::format("{:<8} {:<12} {}\n", "", "  fix:", finding.fix));
}

Json finding_json(const Finding& finding) {
  Json json = Json::object({{"result", word_for(finding.verdict).first},
                            {"check", finding.check},
                            {"message", finding.message}});
  if (!finding.fix.empty()) json["fix"] = finding.fix;
  return json;
}

Result<> run_doctor(const Context& context, const Flags& flags) {
  if (flags.timeout < std::chrono::milliseconds(100) || flags.timeout > std::chrono::hours(1)) {
    return usage_error("--timeout must be from 100ms to 1h");
  }
  const ChosenPart part = KEELSON_TRY(choose_part(context, flags.part));
  const Brief brief{.config = context.config,
                    .components = flags.components,
                    .user = full_user_name(flags.user),
                    .part = part,
                    .lease_is_known = !flags.part.lease.empty() || !part.selector.empty() ||
                                      !part.namespaces.empty(),
                    .edge_namespace = flags.edge_namespace,
                    .timeout = flags.timeout};

  bool passed = true;
  Json findings = Json::array();
  const auto report = [&](const Finding& finding) {
    passed = passed && finding.verdict != Verdict::failed;
    findings.push_back(finding_json(finding));
    if (flags.output == "text") print_finding(context.out, finding);
  };
  examine(brief, report, context.stop);
  if (context.stop.stop_requested()) return fail(Code::cancelled, "interrupted");
  if (flags.output == "json") {
    context.out.write(Json::object({{"ok", passed}, {"findings", findings}}).pretty() + '\n');
  }
  return passed ? Result<>() : already_reported();
}

}  // namespace
}  // namespace doctor

Subcommand doctor_command() {
  auto flags = std::make_shared<doctor::Flags>();
  std::vector<std::string> names;
  for (const doctor::Component& each : doctor::all_components()) names.emplace_back(each.name);
  return {
      .name = "doctor",
      .summary = "Check the connection, permissions, definitions and versions",
      .details =
          "It changes nothing, says how to fix what it finds, and exits 1 if a check fails.\n"
          "Give it the --namespaces, -l and --lease that `keelson run` has:\n"
          "  keelson doctor\n"
          "  keelson doctor --components rollout --as keelson/keelson-rollout \\\n"
          "    --lease keelson/keelson-rollout",
      .flags = {{"--components", "Which to check; by default the controllers that are installed",
                 &flags->components, names},
                {"--as",
                 "Check the permissions of this user, or NAMESPACE/NAME of a service account",
                 &flags->user},
                flags->part.namespaces_flag(),
                flags->part.selector_flag(),
                flags->part.lease_flag(),
                edge_namespace_flag(flags->edge_namespace),
                {"--timeout", "How long to wait for each answer", &flags->timeout},
                {"-o,--output", "The format", &flags->output, {"text", "json"}}},
      .run = [flags](const Context& context) { return doctor::run_doctor(context, *flags); }};
}

}  // namespace keelson::cli
