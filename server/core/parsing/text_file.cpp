#include "core/parsing/text_file.hpp"

#include "text/unicode.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>

namespace lpl {
namespace {

std::string with_lf_line_ends(std::string_view text) {
    std::string out;
    out.reserve(text.size());
    char previous = '\0';
    for (const char c : text) {
        if (c != '\n' || previous != '\r') {
            out += c == '\r' ? '\n' : c;
        }
        previous = c;
    }
    return out;
}

} // namespace

Result<std::string> read_file(const std::string& path, size_t max_bytes) {
    const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(path.c_str(), "rbe"), std::fclose);
    if (!file) {
        return fail("cannot read '{}': {}", path, std::strerror(errno));
    }
    std::string bytes;
    char block[4096];
    while (std::feof(file.get()) == 0) {
        bytes.append(block, std::fread(block, 1, sizeof block, file.get()));
        if (std::ferror(file.get()) != 0) {
            return fail("cannot read '{}': {}", path, std::strerror(errno));
        }
        if (bytes.size() > max_bytes) {
            return fail("cannot read '{}': it is longer than {} bytes", path, max_bytes);
        }
    }
    return bytes;
}

Result<std::string> decode_text(std::string_view bytes, std::string_view name) {
    std::string storage;
    const std::optional<std::string_view> utf8 = as_utf8(bytes, storage);
    if (!utf8) {
        return fail("{}: this is not UTF-8 or UTF-16 text", name);
    }
    std::string text = with_lf_line_ends(*utf8);
    if (const std::optional<size_t> invalid = find_invalid_utf8(text)) {
        return fail("{}:{}: this line is not valid UTF-8 (save the file as UTF-8)", name,
                    std::ranges::count(std::string_view(text).substr(0, *invalid), '\n') + 1);
    }
    return text;
}

Result<std::string> read_text_file(const std::string& path, size_t max_bytes) {
    const auto bytes = read_file(path, max_bytes);
    return bytes ? decode_text(*bytes, path) : bytes;
}

} // namespace lpl
