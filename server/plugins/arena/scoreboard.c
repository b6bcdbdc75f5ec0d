#include "scoreboard.h"

#include "talk.h"

#include <inttypes.h>

enum { PUBLISH_MS = 2000, RERANK_MS = 250, LEADERS = 10 };
/* A leader's line is a name and four numbers of at most 10 digits, with a space before each. */
enum { LINE_BYTES = NAME_BYTES + 4 * 11 };

/* A table gives its entries by rising key, so the ranking is a table in which a better player has a lower
 * key. From the top, a key holds the kills and the hunted NPCs, each counted down, and bits that break a tie.
 * The value is the player's id. */
enum { COUNT_BITS = 20, TIE_BITS = 24 };

/* Never 0, and so neither is a key. */
static uint64_t counted_down(int64_t count) {
    const int64_t most = (1 << COUNT_BITS) - 1;
    return (uint64_t)(count < most ? most - count : 1);
}

static uint64_t standing_of(const arena* game, lpl_actor me, uint64_t avatar) {
    return counted_down(value_of(me, avatar, game->fighter.kills)) << COUNT_BITS |
           counted_down(value_of(me, avatar, game->fighter.hunted));
}

/* On a mesh, two nodes can claim one key in the same tick. The player who loses it is ranked anew. */
static bool holds_key(const arena* game, lpl_actor me, const lpl_player* player, uint64_t key) {
    int64_t holder;
    return host->lookup(me, game->scoreboard.ranking, key, &holder) == LPL_OK &&
           (uint64_t)holder == player->id;
}

static void rank(const arena* game, lpl_actor me, const lpl_player* player) {
    const uint64_t standing = standing_of(game, me, player->avatar);
    uint64_t tie = player->id ^ player->id >> TIE_BITS ^ player->id >> 2 * TIE_BITS;
    uint64_t key;
    int64_t holder;
    do {
        key = standing << TIE_BITS | tie++ % (1U << TIE_BITS);
    } while (host->lookup(me, game->scoreboard.ranking, key, &holder) == LPL_OK);
    host->update(me, game->scoreboard.ranking, key, LPL_UPDATE_SET, (int64_t)player->id);
    host->set(me, player->avatar, game->fighter.rank_key, (int64_t)key);
}

static void unrank(const arena* game, lpl_actor me, const lpl_player* player, uint64_t key) {
    if (holds_key(game, me, player, key)) {
        host->update(me, game->scoreboard.ranking, key, LPL_UPDATE_ERASE, 0);
    }
}

static void resize_team(const arena* game, lpl_actor me, const lpl_player* player, int64_t change) {
    const uint64_t team = (uint64_t)value_of(me, player->avatar, game->fighter.team);
    host->update(me, game->scoreboard.team_sizes, team, LPL_UPDATE_ADD, change);
}

void scoreboard_add(const arena* game, lpl_actor me, const lpl_player* player) {
    resize_team(game, me, player, 1);
    rank(game, me, player);
}

/* Kills are counted by systems, which do not see each other's updates and so cannot claim a key. The players
 * take turns to catch up here. */
void scoreboard_on_input(const arena* game, lpl_actor me, const lpl_player* player) {
    if ((host->tick(me) + player->avatar) % ticks_in(game, RERANK_MS) != 0) {
        return;
    }
    const uint64_t key = (uint64_t)value_of(me, player->avatar, game->fighter.rank_key);
    if (key != 0 &&
        (key >> TIE_BITS != standing_of(game, me, player->avatar) || !holds_key(game, me, player, key))) {
        unrank(game, me, player, key);
        rank(game, me, player);
    }
}

/* A world can be saved with players who were never counted. They leave in its first tick, and have no key. */
void scoreboard_on_leave(const arena* game, lpl_actor me, const lpl_player* player) {
    const uint64_t key = (uint64_t)value_of(me, player->avatar, game->fighter.rank_key);
    if (key != 0) {
        resize_team(game, me, player, -1);
        unrank(game, me, player, key);
        host->set(me, player->avatar, game->fighter.rank_key, 0);
    }
}

/* A handler sees its own updates, so players who join in the same tick are counted too. */
uint32_t scoreboard_smallest_team(const arena* game, lpl_actor me) {
    uint32_t smallest = 1;
    int64_t least = INT64_MAX;
    for (uint32_t team = 1; team <= game->fighter.teams; ++team) {
        int64_t size;
        host->lookup(me, game->scoreboard.team_sizes, team, &size);
        if (size < least) {
            smallest = team;
            least = size;
        }
    }
    return smallest;
}

/* Puts a leader into the clients' table, and into the same scoreboard as text. */
static void publish_leader(const arena* game, lpl_actor me, uint64_t place, uint64_t avatar, message* board) {
    message line = {.length = 0};
    append(&line, "%s %d %" PRId64 " %" PRId64 " %" PRId64, name_of(game, me, avatar).text,
           (int)value_of(me, avatar, game->fighter.team), value_of(me, avatar, game->fighter.kills),
           value_of(me, avatar, game->fighter.deaths), value_of(me, avatar, game->fighter.hunted));
    host->update_bytes(me, game->scoreboard.leaders, place, line.text, line.length);
    append(board, "\n%s", line.text);
}

/* Copies the scores and the best players into the tables that clients are sent. If each kill changed those,
 * all players' kills would go to all players. */
static void publish(void* user, lpl_actor me, int64_t unused) {
    (void)unused;
    const arena* game = user;
    message board = {.length = 0};
    append(&board, "score");
    for (uint32_t team = 1; team <= MAX_TEAMS; ++team) {
        int64_t score;
        host->lookup(me, game->scoreboard.team_scores, team, &score);
        /* A saved world may have had more teams. */
        const bool plays = team <= game->fighter.teams;
        host->update(me, game->scoreboard.scores, team, plays ? LPL_UPDATE_SET : LPL_UPDATE_ERASE, score);
        if (plays) {
            append(&board, " %" PRId64, score);
        }
    }
    lpl_entry best[LEADERS];
    const size_t count = host->entries(me, game->scoreboard.ranking, 0, best, LEADERS);
    uint64_t place = 1;
    for (size_t index = 0; index < count; ++index) {
        lpl_player player = {.size = sizeof player};
        if (host->player(me, (uint64_t)best[index].value, &player) == LPL_OK) {
            publish_leader(game, me, place++, player.avatar, &board);
        }
    }
    for (; place <= LEADERS; ++place) {
        host->update(me, game->scoreboard.leaders, place, LPL_UPDATE_ERASE, 0);
    }
    /* For clients that only show text. Unreliable, since the next scoreboard makes up for a lost one. */
    host->send_all(me, LPL_UNRELIABLE, board.text, board.length);
    scoreboard_on_start(game, me);
}

void scoreboard_on_start(const arena* game, lpl_actor me) {
    host->start_timer(me, 0, game->scoreboard.publish, ticks_in(game, PUBLISH_MS), 0);
}

static lpl_table_id add_public_table(lpl_instance* self, const char* called, uint32_t max_bytes) {
    const lpl_table_def def = {
        .size = sizeof def, .visibility = LPL_PUBLIC, .name = called, .max_bytes = max_bytes};
    return host->add_table_with(self, &def);
}

void scoreboard_setup(arena* game, lpl_instance* self) {
    game->scoreboard.team_scores = host->add_table(self, "team_scores");
    game->scoreboard.team_sizes = host->add_table(self, "team_sizes");
    game->scoreboard.ranking = host->add_table(self, "ranking");
    game->scoreboard.scores = add_public_table(self, "scores", 0);
    game->scoreboard.leaders = add_public_table(self, "leaders", LINE_BYTES);
    game->scoreboard.publish = host->add_timer(self, "scoreboard", publish);
}
