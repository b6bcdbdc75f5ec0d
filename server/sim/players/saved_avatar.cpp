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

void skip_timers(ByteReader& in) {
    for (size_t left = in.count(2); left != 0; --left) {
        in.text();
        in.take(in.count(sizeof(Timers::Timer)) * sizeof(Timers::Timer));
    }
}

} // namespace

void write_ride(ByteWriter& out, const Attachment& ride) {
    out.put(ride.parent, ride.offset, ride.turns);
}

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
        ByteReader rest(timers);
        skip_timers(rest);
        if (!rest.ok()) {
            return fail("its timers are cut off or malformed");
        }
        SavedAvatar avatar{id, std::move(bundle), timers.first(timers.size() - rest.left()), std::nullopt};
        if (!rest.at_end()) {
            avatar.ride = Attachment{rest.get<EntityId>(), rest.get<Vec3>(), rest.flag()};
            rest.require(avatar.ride->parent != EntityId::none);
        }
        if (!rest.finished()) {
            return fail("what follows its timers is cut off or malformed");
        }
        return avatar;
    });
}

} // namespace lpl
