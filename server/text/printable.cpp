#include "text/printable.hpp"

#include <bit>
#include <cstdint>

namespace lpl {
namespace {

constexpr size_t longest_character_bytes = 4;

struct Character {
    uint32_t code = 0xfffd;
    size_t bytes = 1;
    bool is_valid = false;
};

bool continues_character(char byte) {
    return (static_cast<uint8_t>(byte) & 0xc0) == 0x80;
}

Character first_character(std::string_view text) {
    const auto lead = static_cast<uint8_t>(text.front());
    const auto bytes = static_cast<size_t>(std::countl_one(lead));
    if (bytes == 0) {
        return {lead, 1, true};
    }
    if (bytes == 1 || bytes > longest_character_bytes || bytes > text.size()) {
        return {};
    }
    uint32_t code = lead & (0x7fU >> bytes);
    for (const char byte : text.substr(1, bytes - 1)) {
        if (!continues_character(byte)) {
            return {};
        }
        code = code << 6 | (static_cast<uint8_t>(byte) & 0x3fU);
    }
    // A lax terminal would take an overlong form for the control that it spells.
    constexpr uint32_t least_of_length[] = {0, 0, 0x80, 0x800, 0x10000};
    const bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
    return code < least_of_length[bytes] || code > 0x10ffff || is_surrogate ? Character{}
                                                                            : Character{code, bytes, true};
}

// The marks U+200E, U+200F and U+061C pass: ordinary Arabic and Hebrew has them, and they reorder no more
// than a letter of those scripts does.
bool is_control(uint32_t code) {
    return code < 0x20 || (code >= 0x7f && code <= 0x9f) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x206f);
}

void append_escape(std::string& out, char letter, uint32_t value, int digits) {
    out += {'\\', letter};
    while (digits-- > 0) {
        out += "0123456789abcdef"[value >> 4 * digits & 0xf];
    }
}

std::string escape(std::string_view text, bool is_document) {
    std::string out;
    out.reserve(text.size());
    while (!text.empty()) {
        const Character character = first_character(text);
        const std::string_view bytes = text.substr(0, character.bytes);
        text.remove_prefix(character.bytes);
        if (character.is_valid && (!is_control(character.code) || (is_document && character.code == '\n'))) {
            out += bytes;
        } else if (is_document) {
            append_escape(out, 'u', character.code, 4);
        } else {
            for (const char byte : bytes) {
                append_escape(out, 'x', static_cast<uint8_t>(byte), 2);
            }
        }
    }
    return out;
}

} // namespace

std::string printable(std::string_view text) {
    return escape(text, false);
}

std::string printable_document(std::string_view text) {
    return escape(text, true);
}

std::string_view cut_to_bytes(std::string_view text, size_t max_bytes) {
    if (text.size() <= max_bytes) {
        return text;
    }
    size_t end = max_bytes;
    while (end > 0 && max_bytes - end + 1 < longest_character_bytes && continues_character(text[end])) {
        --end;
    }
    return text.substr(0, end);
}

} // namespace lpl
