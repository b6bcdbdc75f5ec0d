#include "talk.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

enum { REASON_NO_NAME = LPL_REASON_GAME_FIRST, REASON_BANNED };
enum { MAX_CHAT_BYTES = 200, CHAT_GAP_MS = 1000 };

/* The chat's budget, for all players together. It is well within what any client may be sent. */
enum { CHAT_BYTES_PER_SECOND = 2048, CHAT_OVERHEAD_BYTES = 24 };

/* Kills grow with the players, so telling all of each would grow as their square. */
enum { KILL_NEWS_PER_SECOND = 5, KILL_NEWS_BURST = 20 };
/* The keys of the table of clocks. */
enum { CHAT_CLOCK = 0, KILL_CLOCK = 1 };

void append(message* to, const char* format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const size_t room = sizeof to->text - to->length;
    const size_t wanted = (size_t)vsnprintf(to->text + to->length, room, format, arguments);
    to->length += wanted < room ? wanted : room - 1;
    va_end(arguments);
}

/* Gives the text as a name, or an empty name if the text is not a valid one. It reads at most NAME_BYTES + 1
 * bytes. */
static name name_in(const void* text) {
    const char* letters = text;
    name given = {{0}};
    for (size_t index = 0; letters[index] != 0; ++index) {
        const char c = letters[index];
        const bool allowed = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
                             c == '_' || c == '-';
        if (!allowed || index == NAME_BYTES) {
            return (name){{0}};
        }
        given.text[index] = c;
    }
    return given;
}

name name_of(const arena* game, lpl_actor me, uint64_t entity) {
    const void* bytes = NULL;
    size_t byte_count = 0;
    if (host->get_bytes(me, entity, game->fighter.name, &bytes, &byte_count) != LPL_OK || byte_count == 0) {
        return (name){"*"};
    }
    name known = {{0}};
    memcpy(known.text, bytes, byte_count < NAME_BYTES ? byte_count : NAME_BYTES);
    return known;
}

/* The host converts no integers to text, so the game moves a packed name itself. A player's join is the first
 * time that a game can reach an offline avatar. */
static void unpack_name(const arena* game, lpl_actor me, uint64_t avatar) {
    name packed = {{0}};
    for (size_t index = 0; index < NAME_BYTES; ++index) {
        const uint64_t word = (uint64_t)value_of(me, avatar, game->fighter.packed_name[index / 8]);
        packed.text[index] = (char)(word >> index % 8 * 8);
    }
    if (packed.text[0] != 0) {
        host->set_bytes(me, avatar, game->fighter.name, packed.text, strlen(packed.text));
        host->set(me, avatar, game->fighter.packed_name[0], 0);
        host->set(me, avatar, game->fighter.packed_name[1], 0);
    }
}

/* A rate limit is a clock that counts in what it limits. Spending puts the clock forward, and it may run up
 * to `burst` ahead of the world's time. The rows of a system all see the clock as the phase began, so they
 * may overspend together, and then the wait is that much longer. */
static bool spend(const arena* game, lpl_actor me, uint64_t key, int64_t amount, uint32_t per_second,
                  int64_t burst) {
    const int64_t now = (int64_t)(host->tick(me) * per_second / game->tick_rate);
    int64_t clock;
    host->lookup(me, game->talk.clocks, key, &clock);
    if (clock > now + burst) {
        return false;
    }
    host->update(me, game->talk.clocks, key, LPL_UPDATE_MAX, now);
    host->update(me, game->talk.clocks, key, LPL_UPDATE_ADD, amount);
    return true;
}

/* Decides whether a client may join, by the name in its token. Gives 0, or the reason for refusing. */
uint32_t talk_admit(void* user, const lpl_grant* grant) {
    const arena* game = user;
    const name given = name_in(grant->user_data);
    if (given.text[0] == 0) {
        return game->talk.require_name && !grant->spectator ? REASON_NO_NAME : 0;
    }
    for (uint32_t index = 0; index < game->talk.banned_count; ++index) {
        if (strcmp(given.text, game->talk.banned[index]) == 0) {
            return REASON_BANNED;
        }
    }
    return 0;
}

void talk_assign_name(const arena* game, lpl_actor me, const lpl_player* player, const lpl_grant* grant) {
    unpack_name(game, me, player->avatar);
    name given = name_in(grant->user_data);
    if (given.text[0] == 0) {
        given = name_of(game, me, player->avatar);
    }
    if (given.text[0] == '*') {
        (void)snprintf(given.text, sizeof given.text, "guest.%u", (unsigned)(player->id % 100000));
    }
    host->set_bytes(me, player->avatar, game->fighter.name, given.text, strlen(given.text));
    message news = {.length = 0};
    append(&news, "joined %s", given.text);
    host->log(me, LPL_LOG_DEBUG, news.text);
}

void talk_on_connect(void* user, lpl_actor me, const lpl_player* player, const lpl_grant* grant) {
    (void)grant;
    const arena* game = user;
    message hello = {.length = 0};
    append(&hello, "hello %s %d", name_of(game, me, player->avatar).text,
           (int)value_of(me, player->avatar, game->fighter.team));
    host->send(me, player->id, LPL_RELIABLE, hello.text, hello.length);
}

void talk_on_leave(const arena* game, lpl_actor me, const lpl_player* player) {
    message news = {.length = 0};
    append(&news, "left %s with %" PRId64 " kills", name_of(game, me, player->avatar).text,
           value_of(me, player->avatar, game->fighter.kills));
    host->log(me, LPL_LOG_DEBUG, news.text);
}

/* The length of the printable UTF-8 character that the bytes start with, or 0. */
static size_t character_length(const uint8_t* bytes, size_t count) {
    static const uint32_t least[] = {0, 0x20, 0xa0, 0x800, 0x10000};
    const size_t length = bytes[0] < 0x7f   ? 1
                          : bytes[0] < 0xc0 ? 0
                          : bytes[0] < 0xe0 ? 2
                          : bytes[0] < 0xf0 ? 3
                                            : 4;
    if (length == 0 || length > count || bytes[0] >= 0xf8) {
        return 0;
    }
    uint32_t code = length == 1 ? bytes[0] : bytes[0] & (0x7fU >> length);
    for (size_t index = 1; index < length; ++index) {
        if ((bytes[index] & 0xc0) != 0x80) {
            return 0;
        }
        code = code << 6 | (bytes[index] & 0x3fU);
    }
    return code >= least[length] && code <= 0x10ffff && (code & ~0x7ffU) != 0xd800 ? length : 0;
}

void talk_on_message(void* user, lpl_actor me, const lpl_player* from, const lpl_message* sent) {
    const arena* game = user;
    const uint8_t* bytes = sent->bytes;
    const size_t byte_count = sent->byte_count;
    static const char say[] = "say ";
    const size_t lead = sizeof say - 1;
    int64_t quiet_until;
    if (byte_count <= lead || memcmp(bytes, say, lead) != 0 ||
        host->get(me, from->avatar, game->fighter.quiet_until, &quiet_until) != LPL_OK) {
        return;
    }
    if (byte_count > lead + MAX_CHAT_BYTES || host->tick(me) < (uint64_t)quiet_until ||
        !spend(game, me, CHAT_CLOCK, (int64_t)byte_count + CHAT_OVERHEAD_BYTES, CHAT_BYTES_PER_SECOND,
               CHAT_BYTES_PER_SECOND)) {
        static const char refusal[] = "unsaid";
        host->send(me, from->id, LPL_UNRELIABLE, refusal, sizeof refusal - 1);
        return;
    }
    host->set(me, from->avatar, game->fighter.quiet_until,
              (int64_t)(host->tick(me) + ticks_in(game, CHAT_GAP_MS)));
    message chat = {.length = 0};
    append(&chat, "chat %s ", name_of(game, me, from->avatar).text);
    for (size_t at = lead; at < byte_count;) {
        const size_t length = character_length(bytes + at, byte_count - at);
        append(&chat, "%.*s", length != 0 ? (int)length : 1, length != 0 ? (const char*)bytes + at : "?");
        at += length != 0 ? length : 1;
    }
    host->send_all(me, LPL_RELIABLE, chat.text, chat.length);
}

static void tell(lpl_actor me, uint64_t avatar, const message* news) {
    lpl_body_info body = {.size = sizeof body};
    if (host->body(me, avatar, &body) == LPL_OK) {
        host->send(me, body.player, LPL_RELIABLE, news->text, news->length);
    }
}

void talk_announce_kill(const arena* game, lpl_actor me, uint64_t killer, uint64_t victim) {
    message news = {.length = 0};
    append(&news, "kill %s %s", name_of(game, me, killer).text, name_of(game, me, victim).text);
    const bool is_by_fighter = host->has(me, killer, game->fighter.component);
    if (is_by_fighter && spend(game, me, KILL_CLOCK, 1, KILL_NEWS_PER_SECOND, KILL_NEWS_BURST)) {
        host->send_all(me, LPL_RELIABLE, news.text, news.length);
        return;
    }
    tell(me, victim, &news);
    if (is_by_fighter && killer != victim) {
        tell(me, killer, &news);
    }
}

void talk_setup(arena* game, lpl_instance* self) {
    game->talk.require_name = host->setting_bool(self, "require_name", false);
    game->talk.banned_count = host->setting_count(self, "banned");
    if (game->talk.banned_count > MAX_BANNED) {
        host->fail(self, "plugins.arena.banned lists more than 256 names");
        return;
    }
    for (uint32_t index = 0; index < game->talk.banned_count; ++index) {
        char key[32];
        (void)snprintf(key, sizeof key, "banned.%u", index);
        game->talk.banned[index] = host->setting_text(self, key, "");
        if (name_in(game->talk.banned[index]).text[0] == 0) {
            message why = {.length = 0};
            append(&why, "plugins.arena.%s is no name: those have 1 to 16 letters, digits, '_' or '-'", key);
            host->fail(self, why.text);
        }
    }
    game->talk.clocks = host->add_table(self, "chat_clock");
}
