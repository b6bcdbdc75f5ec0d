#include "daemon/config/credentials.hpp"

#include "core/parsing/text_file.hpp"
#include "proto/connection/token.h"

#include <sodium.h>

#include <algorithm>
#include <cstring>
#include <filesystem>

namespace lpl {
namespace {

constexpr size_t max_key_file_bytes = 4096;
constexpr size_t max_token_file_bytes = size_t{128} << 20;
constexpr int base64 = sodium_base64_VARIANT_ORIGINAL;

/// Empty if `text` is not base64. Each token ends in padding, so they are decoded one at a time.
std::string decode_base64(std::string_view text) {
    std::string bytes(text.size(), '\0');
    size_t filled = 0;
    for (const char *next = text.data(), *end = next + text.size(); next != end;) {
        size_t length = 0;
        if (sodium_base642bin(reinterpret_cast<uint8_t*>(bytes.data()) + filled, bytes.size() - filled, next,
                              static_cast<size_t>(end - next), " \t\n", &length, &next, base64) != 0 ||
            length == 0) {
            return {};
        }
        filled += length;
    }
    bytes.resize(filled);
    return bytes;
}

} // namespace

std::optional<TokenKey> parse_key(std::string_view text) {
    TokenKey key{};
    return lpl_token_key_parse(text.data(), text.size(), key.data()) == LPL_OK ? std::optional(key)
                                                                               : std::nullopt;
}

std::string to_hex(const TokenKey& key) {
    char digits[2 * sizeof key + 1];
    return sodium_bin2hex(digits, sizeof digits, key.data(), key.size());
}

Result<TokenKey> read_key_file(const std::string& path) {
    if (path.empty()) {
        return development_key();
    }
    const auto text = read_text_file(path, max_key_file_bytes);
    if (!text) {
        // The usual error quotes the path.
        if (parse_key(std::string_view(path).substr(path.rfind('/') + 1))) {
            return fail("a key was given where the path of its file belongs");
        }
        return std::unexpected(text.error());
    }
    if (const std::optional<TokenKey> key = parse_key(*text)) {
        return *key;
    }
    return fail("'{}' must hold 64 hexadecimal digits and nothing else (`lplserverd keygen` makes one)",
                path);
}

Result<> refuse_key_file(const std::string& path) {
    if (std::error_code ignored; std::filesystem::is_regular_file(path, ignored) && read_key_file(path)) {
        return fail("'{}' holds a key, and is left as it is", path);
    }
    return {};
}

Result<std::string> generate_key_text() {
    TokenKey key{};
    if (const lpl_result result = lpl_token_key_generate(key.data()); result != LPL_OK) {
        return fail("cannot make a key: {}", lpl_result_text(result));
    }
    return to_hex(key) + "\n";
}

Result<ConnectToken> mint_token(const TokenGrant& grant, uint64_t player_id, uint64_t now_unix_seconds) {
    if (grant.servers.size() > LPL_TOKEN_MAX_SERVERS) {
        return fail("a token lists at most {} servers, not {}", +LPL_TOKEN_MAX_SERVERS, grant.servers.size());
    }
    char texts[LPL_TOKEN_MAX_SERVERS][LPL_ADDRESS_TEXT_BYTES];
    const char* servers[LPL_TOKEN_MAX_SERVERS] = {};
    lpl_token_def def = lpl_token_def_default();
    for (const Address& server : grant.servers) {
        lpl_address_format(&server, texts[def.server_count]);
        servers[def.server_count] = texts[def.server_count];
        ++def.server_count;
    }
    def.servers = servers;
    def.protocol_id = grant.protocol_id;
    def.player_id = player_id;
    def.user_data = grant.user_data.data();
    def.user_data_bytes = grant.user_data.size();
    def.now_unix_seconds = now_unix_seconds;
    def.lifetime_seconds = grant.lifetime_seconds;
    def.timeout_seconds = grant.timeout_seconds;
    def.spectator = grant.spectator;
    ConnectToken token{};
    if (const lpl_result result = lpl_token_mint(&def, grant.key.data(), token.data()); result != LPL_OK) {
        return fail("cannot mint a token: {}", lpl_result_text(result));
    }
    return token;
}

std::string to_base64(const ConnectToken& token) {
    char text[sodium_base64_ENCODED_LEN(sizeof token, base64)];
    return sodium_bin2base64(text, sizeof text, token.data(), token.size(), base64);
}

Result<std::vector<ConnectToken>> read_token_file(const std::string& path) {
    auto bytes = read_file(path, max_token_file_bytes);
    if (!bytes) {
        return std::unexpected(bytes.error());
    }
    // A token's own bytes are never text: its version string ends in a zero.
    if (const auto text = decode_text(*bytes, path)) {
        *bytes = decode_base64(*text);
    }
    if (bytes->empty() || bytes->size() % sizeof(ConnectToken) != 0) {
        return fail("'{}' must hold connect tokens of {} bytes each, as they are or in base64", path,
                    sizeof(ConnectToken));
    }
    std::vector<ConnectToken> tokens(bytes->size() / sizeof(ConnectToken));
    std::memcpy(tokens.data(), bytes->data(), bytes->size());
    return tokens;
}

} // namespace lpl
