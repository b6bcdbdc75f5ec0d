#include "core/text_file.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <iconv.h>
#include <memory>

namespace lpl {
namespace {

const char* guess_encoding(std::string_view bytes) {
    // Without a mark, UTF-16 still shows in the zero half of its first character, which is ASCII in
    // every format that we read.
    const bool two = bytes.size() >= 2;
    if (bytes.starts_with("\xff\xfe") || (two && bytes[0] != '\0' && bytes[1] == '\0')) {
        return "UTF-16LE";
    }
    if (bytes.starts_with("\xfe\xff") || (two && bytes[0] == '\0' && bytes[1] != '\0')) {
        return "UTF-16BE";
    }
    return "UTF-8";
}

/// Leaves in `out` what came before the first invalid sequence, so that the caller can name its line.
bool convert_to_utf8(std::string bytes, const char* encoding, std::string& out) {
    iconv_t converter = iconv_open("UTF-8", encoding);
    if (reinterpret_cast<intptr_t>(converter) == -1) {
        return false;
    }
    out.resize(bytes.size() * 2);
    char* from = bytes.data();
    char* to = out.data();
    size_t from_left = bytes.size();
    size_t to_left = out.size();
    iconv(converter, &from, &from_left, &to, &to_left);
    iconv_close(converter);
    out.resize(out.size() - to_left);
    return from_left == 0;
}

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
    const char* encoding = guess_encoding(bytes);
    std::string converted;
    const bool valid = convert_to_utf8(std::string(bytes), encoding, converted);
    std::string text = with_lf_line_ends(converted);
    if (text.contains('\0')) {
        return fail("{}: this is not UTF-8 or UTF-16 text", name);
    }
    if (!valid) {
        return fail("{}:{}: this line is not valid {} (save the file as UTF-8)", name,
                    std::ranges::count(text, '\n') + 1, encoding);
    }
    constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
    size_t start = 0;
    while (std::string_view(text).substr(start).starts_with(byte_order_mark)) {
        start += byte_order_mark.size();
    }
    text.erase(0, start);
    return text;
}

Result<std::string> read_text_file(const std::string& path, size_t max_bytes) {
    const auto bytes = read_file(path, max_bytes);
    return bytes ? decode_text(*bytes, path) : bytes;
}

} // namespace lpl
