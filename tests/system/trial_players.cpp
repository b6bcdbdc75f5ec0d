// What befalls offline players. The census finds any who is lost, or is given a second avatar.

#include "system/trial.hpp"

#include "store/records/player_records.hpp"
#include "store/sqlite/sqlite_store.hpp"

namespace lpl::test {

void Trial::stall_fetches() {
    // The longest outlasts the time for which an answer is kept.
    const uint32_t stall_ms = one_of(random_, {100U, 1000U, 7000U});
    tell(fmt::format("fetches of players stall for {} ms", stall_ms));
    daemon_->stall_fetches(stall_ms * ns_per_ms);
    const auto away =
        std::ranges::find_if(visitors_, [](const Visitor& each) { return each.client() == nullptr; });
    if (away != visitors_.end()) {
        tell(fmt::format("player {} arrives", away->player()));
        away->arrive();
    }
}

void Trial::damage_player_record() {
    tamper_with_store([&](Store& store) -> Result<> {
        for (Visitor& visitor : visitors_) {
            const auto found = find_player(store, PlayerId{visitor.player()}, tick_limit);
            if (!found) {
                return std::unexpected(found.error());
            }
            if (const std::optional<RecordId>& id = *found; id && !damaged_records_.contains(*id)) {
                tell(fmt::format("player {}'s record is damaged, and they arrive", visitor.player()));
                visitor.arrive();
                return then(store.read(*id), [&](Bytes blob) {
                    damaged_records_[*id] = blob;
                    blob.back() ^= 1;
                    const Record damaged{*id, std::move(blob)};
                    return store.write({&damaged, 1}, {});
                });
            }
        }
        return {};
    });
}

void Trial::mend_player_records() {
    if (damaged_records_.empty()) {
        return;
    }
    tell("the players' records are mended");
    tamper_with_store([&](Store& store) {
        std::vector<Record> sound_records;
        for (const auto& [id, blob] : damaged_records_) {
            // A player whose fetch came before the damage has returned, and that record may have expired.
            if (store.read(id)) {
                sound_records.push_back({id, blob});
            }
        }
        return store.write(sound_records, {});
    });
    damaged_records_.clear();
}

void Trial::tamper_with_store(FunctionRef<Result<>(Store&)> change) {
    const std::optional<uint32_t> fuse = std::exchange(fuse_, std::nullopt);
    const bool was_full = std::exchange(disk_.full, false);
    findings_.expect(then(open_sqlite(world_folder() + "/world.db", Access::write),
                          [&](const std::unique_ptr<Store>& store) { return change(*store); }),
                     "a player's record cannot be rewritten");
    fuse_ = fuse;
    disk_.full = was_full;
}

} // namespace lpl::test
