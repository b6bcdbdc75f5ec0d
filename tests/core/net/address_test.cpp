#include "core/net/address.hpp"

#include <catch2/catch.hpp>

using namespace lpl;

TEST_CASE("an address prints as it was written") {
    const std::string text = GENERATE("127.0.0.1:7777", "0.0.0.0:0", "[::1]:65535", "[2001:db8::7]:1");
    CHECK(to_string(parse_address(text).value()) == text);
}

TEST_CASE("an IPv4-mapped address is the IPv4 address") {
    CHECK(parse_address("[::ffff:127.0.0.1]:9").value() == parse_address("127.0.0.1:9").value());
}

TEST_CASE("a malformed address is refused, and the error quotes it") {
    const std::string text = GENERATE("", "127.0.0.1", "127.0.0.1:", "127.0.0.1:65536", "127.0.0.1:-1",
                                      "::1:80", "[]:80", "localhost:80", "1.2.3:80", "[127.0.0.1]:80");
    const auto address = parse_address(text);
    REQUIRE_FALSE(address);
    CHECK_THAT(address.error().message, Catch::Contains("'" + text + "'"));
}

TEST_CASE("loopback and wildcard addresses are told apart from the rest") {
    const auto [text, loopback, wildcard] =
        GENERATE(table<std::string, bool, bool>({{"127.9.9.9:1", true, false},
                                                 {"[::1]:1", true, false},
                                                 {"0.0.0.0:1", false, true},
                                                 {"[::]:1", false, true},
                                                 {"192.0.2.1:1", false, false},
                                                 {"[7f00::]:1", false, false}}));
    const Address address = parse_address(text).value();
    CHECK(lpl_address_is_loopback(&address) == loopback);
    CHECK(lpl_address_is_wildcard(&address) == wildcard);
}
