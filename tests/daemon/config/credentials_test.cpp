#include "daemon/config/credentials.hpp"
#include "support/scratch_folder.hpp"

#include <catch2/catch.hpp>

using namespace lpl;
using Catch::Contains;

TEST_CASE("a key file may come from any editor") {
    const test::ScratchFolder folder;
    const std::string digits = std::string(62, '0') + "aB";
    std::string utf16 = "\xff\xfe";
    for (const char c : digits) {
        utf16 += {c, '\0'};
    }
    TokenKey expected{};
    expected.back() = 0xab;
    for (const std::string& text : {digits, "\xef\xbb\xbf " + digits + "\r\n", utf16}) {
        CHECK(read_key_file(folder.write("key", text)).value() == expected);
    }
}

TEST_CASE("an error about a key never quotes it") {
    const test::ScratchFolder folder;
    const std::string digits(64, 'c');
    for (const std::string& text : {digits.substr(1), digits + "c", "key = " + digits, std::string()}) {
        CHECK_THAT(read_key_file(folder.write("key", text)).error().message,
                   Contains("64 hexadecimal digits") && !Contains("cccccccc"));
    }
    CHECK_THAT(read_key_file(folder.path(digits)).error().message, Contains("path") && !Contains("cccccccc"));
}

TEST_CASE("a token file holds whole tokens, as bytes or in base64") {
    const test::ScratchFolder folder;
    const TokenGrant grant{.key = development_key(), .servers = {parse_address("127.0.0.1:1").value()}};
    const std::vector tokens = {mint_token(grant, 1, 1000).value(), mint_token(grant, 2, 1000).value()};
    const std::string bytes =
        std::string(tokens[0].begin(), tokens[0].end()).append(tokens[1].begin(), tokens[1].end());
    const std::string text = to_base64(tokens[0]) + "\r\n" + to_base64(tokens[1]) + "\r\n\r\n";

    CHECK((read_token_file(folder.write("t", bytes)).value() == tokens));
    CHECK((read_token_file(folder.write("t", text)).value() == tokens));
    for (const std::string& broken : {bytes.substr(1), text.substr(4), text + "!", std::string()}) {
        CHECK_THAT(read_token_file(folder.write("t", broken)).error().message,
                   Contains("must hold connect tokens"));
    }
}
