/* A UDP endpoint, independent of any socket API. */
#ifndef LPL_PROTO_ADDRESS_H
#define LPL_PROTO_ADDRESS_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The values are those that a connect token uses. */
enum { LPL_FAMILY_NONE = 0, LPL_FAMILY_IPV4 = 1, LPL_FAMILY_IPV6 = 2 };

/* Room for "[ffff:ffff:ffff:ffff:ffff:ffff:255.255.255.255]:65535" and its terminator. */
enum { LPL_ADDRESS_TEXT_BYTES = 56 };

/* Has no padding and unused bytes are zero, so it can be compared and hashed as bytes. An IPv4 peer is
 * always LPL_FAMILY_IPV4, never an IPv4-mapped IPv6 address. */
typedef struct lpl_address {
    uint8_t ip[16]; /* network order; IPv4 uses the first four */
    uint16_t port;  /* host order */
    uint16_t family;
} lpl_address;

/* Reads "1.2.3.4:7777" or "[::1]:7777". Host names are not resolved. */
bool lpl_address_parse(const char* text, lpl_address* out);
void lpl_address_format(const lpl_address* address, char out[LPL_ADDRESS_TEXT_BYTES]);

/* Makes an address from the 16 bytes of an IPv6 one, unwrapping ::ffff:a.b.c.d. */
lpl_address lpl_address_from_ipv6(const uint8_t ip[16], uint16_t port);

bool lpl_address_equal(const lpl_address* a, const lpl_address* b);
bool lpl_address_is_loopback(const lpl_address* address);
/* True for 0.0.0.0 and [::]. */
bool lpl_address_is_wildcard(const lpl_address* address);

#ifdef __cplusplus
}
#endif

#endif
