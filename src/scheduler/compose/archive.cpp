#include "compose/archive.h"

#include <string_view>

namespace keelson::scheduler::compose {
namespace {

constexpr std::size_t tar_block = 512;
constexpr std::size_t tar_name_bytes = 100;

void put_octal(std::string& header, std::size_t offset, std::size_t digits, std::size_t value) {
  for (; digits > 0; value >>= 3) header[offset + --digits] = static_cast<char>('0' + (value & 7));
}

void add_entry(std::string& archive, std::string_view name, char type, std::int32_t mode,
               std::string_view content) {
  std::string header(tar_block, '\0');
  name.copy(header.data(), tar_name_bytes);
  put_octal(header, 100, 7, static_cast<std::size_t>(mode));
  put_octal(header, 108, 7, 0);  // The user,
  put_octal(header, 116, 7, 0);  // the group,
  put_octal(header, 124, 11, content.size());
  put_octal(header, 136, 11, 0);  // and the time.
  header.replace(148, 8, 8, ' ');
  header[156] = type;
  header.replace(257, 7, "ustar  ");
  std::size_t sum = 0;
  for (const char byte : header) sum += static_cast<unsigned char>(byte);
  put_octal(header, 148, 7, sum);
  archive.append(header).append(content);
  archive.append((tar_block - content.size() % tar_block) % tar_block, '\0');
}

}  // namespace

std::string make_archive(const std::vector<ConfigFile>& files) {
  std::string archive;
  for (const ConfigFile& file : files) {
    // GNU's way to name the next entry.
    if (file.path.size() > tar_name_bytes) add_entry(archive, "././@LongLink", 'L', 0, file.path);
    add_entry(archive, file.path, file.path.ends_with('/') ? '5' : '0', file.mode, file.content);
  }
  return archive.append(2 * tar_block, '\0');
}

}  // namespace keelson::scheduler::compose
