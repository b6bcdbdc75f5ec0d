// RapidJSON is here only for its streams, which tell the Unicode encodings apart by fixed rules. A
// statistical detector could take a short file in UTF-8 for another code page, and misread it without a word.

#include "text/unicode.hpp"

#include <rapidjson/encodedstream.h>

#include <array>

namespace lpl {
namespace {

struct AppendingStream {
    using Ch = char;
    void Put(char byte) { text.push_back(byte); }

    std::string& text;
};

struct DiscardingStream {
    using Ch = char;
    void Put(char /*byte*/) {}
};

} // namespace

std::optional<std::string_view> as_utf8(std::string_view bytes, std::string& storage) {
    // The stream needs four bytes to look at, and an empty file in UTF-16 has two.
    std::array<char, 4> padded{};
    bytes.copy(padded.data(), padded.size());
    const bool is_padded = bytes.size() < padded.size();
    const std::string_view source = is_padded ? std::string_view(padded.data(), padded.size()) : bytes;
    rapidjson::MemoryStream memory(source.data(), source.size());
    // The stream's default applies when those bytes have a zero and fit none of its rules, as when UTF-16
    // with no mark has a letter beyond Latin-1 in second place.
    rapidjson::AutoUTFInputStream<unsigned, rapidjson::MemoryStream> input(
        memory, is_padded ? rapidjson::kUTF8 : rapidjson::kUTF16LE);

    std::string_view text = bytes;
    if (input.GetType() != rapidjson::kUTF8) {
        using Transcoder = rapidjson::Transcoder<rapidjson::AutoUTF<unsigned>, rapidjson::UTF8<>>;
        storage.clear();
        AppendingStream output{storage};
        for (bool valid = true; valid && input.Peek() != 0;) {
            valid = Transcoder::Transcode(input, output);
        }
        // Half a character at the very end is dropped, so that a recording that was cut off still loads.
        if (input.Peek() != 0 || input.Tell() != source.size()) {
            return std::nullopt;
        }
        text = storage;
    }
    // A program that does not know the mark keeps it as text, and may write a new one before it.
    constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
    while (text.starts_with(byte_order_mark)) {
        text.remove_prefix(byte_order_mark.size());
    }
    return text.contains('\0') ? std::nullopt : std::optional(text);
}

std::optional<size_t> find_invalid_utf8(std::string_view text) {
    rapidjson::MemoryStream input(text.data(), text.size());
    DiscardingStream output;
    for (size_t offset = 0; offset < text.size(); offset = input.Tell()) {
        if (!rapidjson::UTF8<>::Validate(input, output)) {
            return offset;
        }
    }
    return std::nullopt;
}

} // namespace lpl
