#pragma once

#include "client/bots/bots.hpp"
#include "core/net/address.hpp"
#include "session/settings.hpp"

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// No error from this file quotes a key, a token or any part of a file that should hold one.
namespace lpl {

/// Reads 64 hexadecimal digits. An empty path gives the development key.
[[nodiscard]] Result<TokenKey> read_key_file(const std::string& path);
/// Fails if `path` holds a key. Call it before replacing a file, since a lost key cannot be made again.
[[nodiscard]] Result<> refuse_key_file(const std::string& path);

/// Nothing unless it is 64 hexadecimal digits.
[[nodiscard]] std::optional<TokenKey> parse_key(std::string_view text);
[[nodiscard]] std::string to_hex(const TokenKey& key);

/// The text of a key file with a new key.
[[nodiscard]] Result<std::string> generate_key_text();

struct TokenGrant {
    TokenKey key{};
    uint64_t protocol_id = 0;
    std::vector<Address> servers;
    uint32_t lifetime_seconds = 300;
    int32_t timeout_seconds = 10;
    bool spectator = false;
    std::string user_data{};
};

[[nodiscard]] Result<ConnectToken> mint_token(const TokenGrant& grant, uint64_t player_id,
                                              uint64_t now_unix_seconds);

[[nodiscard]] std::string to_base64(const ConnectToken& token);

/// Reads one or more tokens: their bytes end to end, or each in base64.
[[nodiscard]] Result<std::vector<ConnectToken>> read_token_file(const std::string& path);

} // namespace lpl
