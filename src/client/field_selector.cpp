#include <keelson/client/field_selector.h>
#include <keelson/core/selector.h>
#include <keelson/core/text.h>

namespace keelson {
namespace {

/// Leaves in `text` what follows the term.
Result<FieldRequirement> take_field_requirement(std::string_view& text) {
  const std::size_t sign = text.find_first_of("=,");
  if (sign == std::string_view::npos || text[sign] == ',') {
    return fail(Code::invalid, "a field selector's terms look like a=b or a!=b, which " +
                                   quote(text.substr(0, sign)) + " does not");
  }
  FieldRequirement term{.equal = sign == 0 || text[sign - 1] != '!'};
  term.field = text.substr(0, term.equal ? sign : sign - 1);
  text.remove_prefix(sign + 1);
  if (term.equal && text.starts_with('=')) text.remove_prefix(1);
  for (; !text.empty() && text.front() != ','; text.remove_prefix(1)) {
    const bool escaped =
        text.starts_with("\\\\") || text.starts_with("\\,") || text.starts_with("\\=");
    if (!escaped && (text.front() == '\\' || text.front() == '=')) {
      return fail(Code::invalid, R"(in a field selector's value, write \\, \, and \= )"
                                 "for those three characters");
    }
    if (escaped) text.remove_prefix(1);
    term.value += text.front();
  }
  return term;
}

}  // namespace

Result<std::vector<FieldRequirement>> parse_field_selector(std::string_view text) {
  if (text.size() > Selector::max_bytes) {
    return fail(Code::limit_exceeded, "a field selector may take 64 KiB");
  }
  std::vector<FieldRequirement> terms;
  while (!text.empty()) {
    if (text.front() == ',') {
      text.remove_prefix(1);
    } else {
      terms.push_back(KEELSON_TRY(take_field_requirement(text)));
    }
  }
  return terms;
}

}  // namespace keelson
