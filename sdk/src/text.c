#include "lpl/client.h"

uint32_t lpl_version(void) {
    return LPL_HEADER_VERSION;
}

const char* lpl_result_text(lpl_result result) {
    switch (result) {
    case LPL_OK:
        return "no error";
    case LPL_ERROR_ARGUMENT:
        return "an argument is null or out of range, or a struct's size is not set";
    case LPL_ERROR_STATE:
        return "the client is not in a state that allows this call";
    case LPL_ERROR_TOKEN:
        return "not a netcode 1.02 connect token of 2048 bytes";
    case LPL_ERROR_ADDRESS:
        return "not an IP address and port (write it like 127.0.0.1:7777 or [::1]:7777)";
    case LPL_ERROR_KEY:
        return "not a key of 64 hexadecimal digits";
    case LPL_ERROR_SYSTEM:
        return "the host refused memory or random numbers";
    case LPL_ERROR_TOO_LARGE:
        return "the message is too large: the limits are 256 KiB for a reliable one and 1 KiB for an "
               "unreliable one";
    case LPL_ERROR_FULL:
        return "there is no room now: too many messages are waiting, or too many entities are predicted";
    case LPL_ERROR_NOT_FOUND:
        return "no such entity is in view, or the server has no such field";
    case LPL_ERROR_ACCESS:
        return "the system did not declare this use of the field, or it is not allowed";
    case LPL_ERROR_LEVEL:
        return "not a cooked level, or a damaged one (make it again with lplserverd level cook)";
    case LPL_RESULT_LIMIT:
        break;
    }
    return "unknown result";
}

const char* lpl_reason_text(lpl_reason reason) {
    switch (reason) {
    case LPL_REASON_NONE:
        return "no connection has ended";
    case LPL_REASON_QUIT:
        return "the client left";
    case LPL_REASON_TIMED_OUT:
        return "the connection timed out";
    case LPL_REASON_SERVER_FULL:
        return "the server is full";
    case LPL_REASON_WORLD_FULL:
        return "the world has no room for another avatar";
    case LPL_REASON_SERVER_STOPPING:
        return "the server is stopping";
    case LPL_REASON_REPLACED:
        return "the same player connected again";
    case LPL_REASON_KICKED:
        return "the server removed the player";
    case LPL_REASON_TOKEN_EXPIRED:
        return "the connect token has expired";
    case LPL_REASON_WRONG_SERVER:
        return "the connect token lists no address that the server advertises (see net.advertise)";
    case LPL_REASON_WRONG_PROTOCOL:
        return "the connect token is for another protocol id (see auth.protocol_id)";
    case LPL_REASON_PROTOCOL_ERROR:
        return "the other side sent something that this version cannot read";
    case LPL_REASON_REFUSED:
        return "the game does not admit this player";
    case LPL_REASON_TOO_SLOW:
        return "the client fell too far behind the game's reliable messages";
    case LPL_REASON_BANNED:
        return "this player is banned from the server";
    case LPL_REASON_OVERLOADED:
        return "the server is overloaded, and takes no new players for now";
    case LPL_REASON_RECORD_UNREADABLE:
        return "the server cannot read what it has saved of this player";
    case LPL_REASON_NO_ANSWER:
        return "no answer: no server is at that address, or it has another key than the token's";
    case LPL_REASON_UNREACHABLE:
        return "this host cannot send to the server's address";
    case LPL_REASON_OUT_OF_MEMORY:
        return "the client ran out of memory";
    case LPL_REASON_WRONG_VERSION:
        return "the server speaks another version of the wire protocol (use the library of the server's "
               "release)";
    case LPL_REASON_GAME_FIRST:
    case LPL_REASON_GAME_LAST:
        break;
    }
    return reason >= LPL_REASON_GAME_FIRST && reason <= LPL_REASON_GAME_LAST
               ? "the game ended the connection"
               : "the connection ended for a reason that this version does not know";
}
