#include "sim/absentees.hpp"

#include "core/random.hpp"
#include "world/hash.hpp"

#include <numeric>

namespace lpl {
namespace {

size_t part_of(PlayerId player) {
    return mix64(static_cast<uint64_t>(player)) % absentee_sections;
}

} // namespace

void Absentees::keep(PlayerId player, Tick tick, Bytes avatar) {
    forget(player);
    const uint64_t hash = mix64(mix64(mix64(static_cast<uint64_t>(player)) + tick) +
                                hash_text({reinterpret_cast<const char*>(avatar.data()), avatar.size()}));
    avatar.shrink_to_fit();
    parts_[part_of(player)][player] = {tick, hash, std::move(avatar)};
    hashes_[part_of(player)] += hash;
    by_age_.emplace(tick, player);
}

void Absentees::trim() {
    for (; size() > limit_; ++evicted_) {
        forget(by_age_.begin()->second);
    }
}

const Bytes* Absentees::find(PlayerId player) const {
    const auto& part = parts_[part_of(player)];
    const auto found = part.find(player);
    return found != part.end() ? &found->second.avatar : nullptr;
}

Tick Absentees::since(PlayerId player) const {
    return parts_[part_of(player)].at(player).since;
}

void Absentees::forget(PlayerId player) {
    if (const auto gone = parts_[part_of(player)].extract(player)) {
        hashes_[part_of(player)] -= gone.mapped().hash;
        by_age_.erase({gone.mapped().since, player});
    }
}

void Absentees::save(size_t part, ByteWriter& out) const {
    for (const auto& [player, absence] : parts_[part]) {
        out.put(player, absence.since);
        out.list(absence.avatar);
    }
}

void Absentees::restore(size_t part, ByteReader& in) {
    while (!parts_[part].empty()) {
        forget(parts_[part].begin()->first);
    }
    while (!in.at_end()) {
        const auto player = in.get<PlayerId>();
        const auto since = in.get<Tick>();
        if (const ByteView avatar = in.bytes(); in.require(part_of(player) == part)) {
            keep(player, since, {avatar.begin(), avatar.end()});
        }
    }
}

uint64_t Absentees::hash() const {
    return std::accumulate(hashes_.begin(), hashes_.end(), uint64_t{0});
}

} // namespace lpl
