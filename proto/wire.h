/* The constants of the wire protocol, which docs/protocol.md describes. This file includes nothing, so that
 * a packet filter can use it. */
#ifndef LPL_PROTO_WIRE_H
#define LPL_PROTO_WIRE_H

#define LPL_WIRE_VERSION 2
#define LPL_WIRE_MAX_BYTES 1200

/* The clear-text header of every datagram. Integers are little-endian. */
#define LPL_WIRE_VERSION_OFFSET 0    /* u8 */
#define LPL_WIRE_TYPE_OFFSET 1       /* u8: the type in the low four bits, the key epoch in the high four */
#define LPL_WIRE_CONNECTION_OFFSET 2 /* u32 */
#define LPL_WIRE_SEQUENCE_OFFSET 6   /* u32: the low half of a 64-bit count */
#define LPL_WIRE_HEADER_BYTES 10

#define LPL_WIRE_TAG_BYTES 16
#define LPL_WIRE_MAX_PAYLOAD_BYTES (LPL_WIRE_MAX_BYTES - LPL_WIRE_HEADER_BYTES - LPL_WIRE_TAG_BYTES)
#define LPL_WIRE_HELLO_BYTES 1138 /* a request or a response */

/* In every version a request has this header, with zeros after the type, and is at least this long. So a
 * server can tell a client of any version from noise, and refuse it. */
#define LPL_WIRE_LEAST_REQUEST_BYTES 1000

enum {
    LPL_PACKET_REQUEST = 1,
    LPL_PACKET_CHALLENGE = 2,
    LPL_PACKET_RESPONSE = 3,
    LPL_PACKET_ACCEPT = 4,
    LPL_PACKET_DENY = 5,
    LPL_PACKET_DATA = 6,
    LPL_PACKET_VERSION = 7
};

/* The parts of a data packet's payload. A reader skips the types that it does not know. */
enum {
    LPL_SECTION_CLOSE = 1,
    LPL_SECTION_ACK = 2,
    LPL_SECTION_INPUT = 3,
    LPL_SECTION_SNAPSHOT = 4,
    LPL_SECTION_TIMING = 5,
    LPL_SECTION_FRAGMENT = 6,
    LPL_SECTION_FRAGMENT_ACK = 7,
    LPL_SECTION_MESSAGE = 8,
    LPL_SECTION_PATH_CHALLENGE = 9,
    LPL_SECTION_PATH_RESPONSE = 10,
    LPL_SECTION_CAMERA = 11,
    LPL_SECTION_PREDICTED = 12,
    LPL_SECTION_REDIRECT = 13,
    LPL_SECTION_LEVEL = 14,
    LPL_SECTION_WANTS = 15,
    LPL_SECTION_REGION = 16,
    LPL_SECTION_PIECE = 17,
    LPL_SECTION_VALUE = 18,
    LPL_SECTION_TABLE = 19,
    LPL_SECTION_PART = 20,
    LPL_SECTION_AWAIT = 21
};

/* Why a connection is denied or closed. From 128 to 255 is never sent, and from 256 up is the game's. */
enum {
    LPL_CLOSE_QUIT = 1,
    LPL_CLOSE_TIMED_OUT = 2,
    LPL_CLOSE_SERVER_FULL = 3,
    LPL_CLOSE_WORLD_FULL = 4,
    LPL_CLOSE_SERVER_STOPPING = 5,
    LPL_CLOSE_REPLACED = 6,
    LPL_CLOSE_KICKED = 7,
    LPL_CLOSE_TOKEN_EXPIRED = 8,
    LPL_CLOSE_WRONG_SERVER = 9,
    LPL_CLOSE_WRONG_PROTOCOL = 10,
    LPL_CLOSE_PROTOCOL_ERROR = 11,
    LPL_CLOSE_REFUSED = 12,
    LPL_CLOSE_TOO_SLOW = 13,
    LPL_CLOSE_BANNED = 14,
    LPL_CLOSE_OVERLOADED = 15,
    LPL_CLOSE_RECORD_UNREADABLE = 16
};

/* Ticks a second. */
enum { LPL_SLOWEST_TICK_RATE = 10, LPL_FASTEST_TICK_RATE = 1000 };

/* No tick is this high: it is 8,900 years at 1,000 Hz. A double holds a tick and its fraction. */
#define LPL_TICK_LIMIT (1ULL << 48)

/* Nobody stays to resend a close, so it goes out this many times. */
enum { LPL_CLOSE_COPIES = 4 };

#endif
