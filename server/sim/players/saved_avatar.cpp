#include "sim/players/saved_avatar.hpp"

#include "sim/game/timers.hpp"

namespace lpl {
namespace {

bool has_character(const EntityBundle& bundle, EntityId id) {
    for (const Rows& rows : bundle.rows) {
        for (uint32_t row = 0; row < rows.size(); ++row) {
            if (rows.chunk()[column::id][row] == id) {
                return (rows.chunk()[column::traits][row] & trait::character) != 0;
            }
        }
    }
    return false;
}

bool are_timers(ByteView bytes) {
    ByteReader in(bytes);
    for (size_t left = in.count(2); left != 0; --left) {
        in.text();
        in.take(in.count(sizeof(Timers::Timer)) * sizeof(Timers::Timer));
    }
    return in.finished();
}

} // namespace

uint64_t count_avatar_rows(ByteView bytes) {
    ByteReader in(bytes);
    in.get<EntityId>();
    return count_rows(in);
}

Result<SavedAvatar> read_avatar(ByteView bytes, const RowConfiguration& configuration) {
    ByteReader in(bytes);
    const auto id = in.get<EntityId>();
    return then(read_bundle(in, configuration), [&](EntityBundle bundle) -> Result<SavedAvatar> {
        const ByteView timers = in.take(in.left());
        if (!has_character(bundle, id)) {
            return fail("it holds no avatar");
        }
        if (!are_timers(timers)) {
            return fail("its timers are cut off or malformed");
        }
        return SavedAvatar{id, std::move(bundle), timers};
    });
}

} // namespace lpl
