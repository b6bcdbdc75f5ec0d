#include "proto/address.h"

#include <stdio.h>
#include <string.h>

#ifdef _WIN32
#include <ws2tcpip.h>
#else
#include <arpa/inet.h>
#endif

static bool parse_port(const char* text, uint16_t* out) {
    uint32_t port = 0;
    if (*text == '\0') {
        return false;
    }
    for (; *text != '\0'; ++text) {
        if (*text < '0' || *text > '9') {
            return false;
        }
        port = port * 10 + (uint32_t)(*text - '0');
        if (port > UINT16_MAX) {
            return false;
        }
    }
    *out = (uint16_t)port;
    return true;
}

bool lpl_address_parse(const char* text, lpl_address* out) {
    const char* colon = strrchr(text, ':');
    lpl_address address = {.family = LPL_FAMILY_IPV4};
    if (colon == NULL || !parse_port(colon + 1, &address.port)) {
        return false;
    }
    size_t length = (size_t)(colon - text);
    const bool bracketed = length >= 2 && text[0] == '[' && text[length - 1] == ']';
    if (bracketed) {
        text += 1;
        length -= 2;
    }
    char host[LPL_ADDRESS_TEXT_BYTES] = {0};
    if (length >= sizeof host) {
        return false;
    }
    memcpy(host, text, length);
    if (inet_pton(bracketed ? AF_INET6 : AF_INET, host, address.ip) != 1) {
        return false;
    }
    *out = bracketed ? lpl_address_from_ipv6(address.ip, address.port) : address;
    return true;
}

void lpl_address_format(const lpl_address* address, char out[LPL_ADDRESS_TEXT_BYTES]) {
    const bool ipv6 = address->family == LPL_FAMILY_IPV6;
    char host[INET6_ADDRSTRLEN] = {0};
    inet_ntop(ipv6 ? AF_INET6 : AF_INET, address->ip, host, sizeof host);
    (void)snprintf(out, LPL_ADDRESS_TEXT_BYTES, ipv6 ? "[%s]:%u" : "%s:%u", host, (unsigned)address->port);
}

lpl_address lpl_address_from_ipv6(const uint8_t ip[16], uint16_t port) {
    static const uint8_t mapped_prefix[12] = {[10] = 0xff, [11] = 0xff};
    const bool mapped = memcmp(ip, mapped_prefix, sizeof mapped_prefix) == 0;
    lpl_address address = {.port = port, .family = mapped ? LPL_FAMILY_IPV4 : LPL_FAMILY_IPV6};
    memcpy(address.ip, mapped ? ip + 12 : ip, mapped ? 4 : 16);
    return address;
}

bool lpl_address_equal(const lpl_address* a, const lpl_address* b) {
    return memcmp(a, b, sizeof *a) == 0;
}

bool lpl_address_is_loopback(const lpl_address* address) {
    static const uint8_t ipv6_loopback[16] = {[15] = 1};
    if (address->family == LPL_FAMILY_IPV4) {
        return address->ip[0] == 127;
    }
    return address->family == LPL_FAMILY_IPV6 && memcmp(address->ip, ipv6_loopback, 16) == 0;
}

bool lpl_address_is_wildcard(const lpl_address* address) {
    static const uint8_t zeros[16] = {0};
    return memcmp(address->ip, zeros, sizeof zeros) == 0;
}
