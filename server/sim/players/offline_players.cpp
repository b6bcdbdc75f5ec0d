#include "sim/players/offline_players.hpp"

#include "core/check.hpp"
#include "core/maths/random.hpp"
#include "world/hash.hpp"

#include <numeric>

namespace lpl {
namespace {

size_t part_of(PlayerId player) {
    return mix64(static_cast<uint64_t>(player)) % offline_player_sections;
}

} // namespace

uint64_t OfflinePlayers::hash_of(const OfflinePlayer& player) {
    return mix64(mix64(mix64(static_cast<uint64_t>(player.id)) + player.since) +
                 hash_text({reinterpret_cast<const char*>(player.avatar.data()), player.avatar.size()}));
}

void OfflinePlayers::keep(OfflinePlayer player) {
    LPL_CHECK(!player.avatar.empty());
    const PlayerId id = player.id;
    erase(id);
    const uint64_t hash = hash_of(player);
    player.avatar.shrink_to_fit();
    hashes_[part_of(id)] += hash;
    by_age_.emplace(player.since, id);
    parts_[part_of(id)][id] = {std::move(player), hash};
}

const OfflinePlayer* OfflinePlayers::find(PlayerId player) const {
    const auto& part = parts_[part_of(player)];
    const auto found = part.find(player);
    return found != part.end() ? &found->second.player : nullptr;
}

void OfflinePlayers::erase(PlayerId player) {
    if (const auto gone = parts_[part_of(player)].extract(player)) {
        hashes_[part_of(player)] -= gone.mapped().hash;
        LPL_ASSERT(by_age_.contains(std::pair(gone.mapped().player.since, player)));
        by_age_.erase({gone.mapped().player.since, player});
    }
}

void OfflinePlayers::move_out(PlayerId player) {
    const auto& part = parts_[part_of(player)];
    if (const auto found = part.find(player); found != part.end()) {
        ++stored_.count;
        stored_.hash += found->second.hash;
        moves_.push_back(found->second.player);
        erase(player);
    }
}

void OfflinePlayers::move_in(const OfflinePlayer& player) {
    if (find(player.id) != nullptr) {
        return;
    }
    // After damage, a store can have a record that the count does not.
    stored_.count -= stored_.count != 0 ? 1 : 0;
    moves_.push_back({player.id});
    if (player.avatar.empty()) {
        ++stored_.unread;
        return;
    }
    stored_.hash -= hash_of(player);
    keep(player);
}

void OfflinePlayers::refuse(PlayerId player, Error cause) {
    refusals_.push_back({player, std::move(cause)});
    ++refused_joins_;
}

void OfflinePlayers::forget_latest_tick() {
    moves_.clear();
    refusals_.clear();
}

void OfflinePlayers::save(size_t part, ByteWriter& out) const {
    for (const auto& [id, entry] : parts_[part]) {
        LPL_ASSERT(entry.player.id == id && entry.hash == hash_of(entry.player));
        out.put(id, entry.player.since);
        out.list(entry.player.avatar);
    }
}

void OfflinePlayers::restore(size_t part, ByteReader& in) {
    while (!parts_[part].empty()) {
        erase(parts_[part].begin()->first);
    }
    while (!in.at_end()) {
        OfflinePlayer player{in.get<PlayerId>(), in.get<Tick>()};
        in.list(player.avatar);
        if (in.require(part_of(player.id) == part && !player.avatar.empty())) {
            keep(std::move(player));
        }
    }
}

uint64_t OfflinePlayers::hash() const {
    return std::accumulate(hashes_.begin(), hashes_.end(), stored_.hash);
}

} // namespace lpl
