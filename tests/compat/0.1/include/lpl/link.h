/** @file
 * How a client's datagrams travel. A client opens its own UDP socket unless it is given callbacks, which
 * can wrap a console's socket API, a relay, a simulated network, or the socket here with faults added.
 */
#ifndef LPL_LINK_H
#define LPL_LINK_H

#include "lpl/common.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
    LPL_MAX_DATAGRAM_BYTES = 1200 /**< No datagram is longer, in either direction. */
};

/** The values of lpl_endpoint::family. */
enum {
    LPL_ENDPOINT_IPV4 = 1, /**< The address has 4 bytes. */
    LPL_ENDPOINT_IPV6 = 2  /**< The address has 16 bytes. */
};

/** A server's address. It never grows. */
typedef struct lpl_endpoint {
    uint8_t ip[16];  /**< In network order. IPv4 uses the first four, and the rest are zero. */
    uint16_t port;   /**< In host order. */
    uint16_t family; /**< #LPL_ENDPOINT_IPV4 or #LPL_ENDPOINT_IPV6. */
} lpl_endpoint;

/** Sends one datagram without blocking. Returns false if there is no way to reach `to`, so that a client
 * that is connecting moves on to the next server. A datagram that is merely lost counts as sent. The pointers
 * are valid only during the call, which must not use the client. */
typedef bool lpl_send_fn(void* user, const lpl_endpoint* to, const uint8_t* bytes, size_t byte_count);

/** Copies one waiting datagram to `buffer` and returns its length, or returns 0 at once if none waits. The
 * sender's address is not needed, since the client authenticates every datagram. `capacity` is at least
 * #LPL_MAX_DATAGRAM_BYTES. It must not use the client. */
typedef size_t lpl_receive_fn(void* user, uint8_t* buffer, size_t capacity);

/** A non-blocking UDP socket that talks to one server at a time: the one it last sent to. Each datagram
 * leaves from the address that the host has for that route at the time, so it outlives a change of network.
 */
typedef struct lpl_udp lpl_udp;

/** Makes one, for one thread at a time. Returns null if the host refuses. The socket itself is opened by the
 * first send. */
LPL_API lpl_udp* lpl_udp_create(void);
/** Closes the socket and frees it. Accepts null. */
LPL_API void lpl_udp_destroy(lpl_udp* udp);
/** An #lpl_send_fn whose `udp` is an #lpl_udp. */
LPL_API bool lpl_udp_send(void* udp, const lpl_endpoint* to, const uint8_t* bytes, size_t byte_count);
/** An #lpl_receive_fn whose `udp` is an #lpl_udp. */
LPL_API size_t lpl_udp_receive(void* udp, uint8_t* buffer, size_t capacity);

#ifdef __cplusplus
}
#endif

#endif
