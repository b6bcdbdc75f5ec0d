#include "world/resting_search.hpp"

namespace lpl {

void RestingIndex::Search::finish_walks(const RestingIndex& index, size_t count, const Probe* probes,
                                        uint32_t* first_hits) {
    Walk* const walks = walks_.data();
    const Entry* const entries = &index.entries_[0];
    const uint32_t* const heads = &index.heads_[0];
    const size_t bucket_mask = index.bucket_count_ - 1;
    // Where a walk is stored depends on what was loaded for those before it, and a processor may hold every
    // later load back until it knows. So each step loads in one loop, and drops finished walks in another.
    const auto drop_finished = [&](size_t walk_count) {
        size_t going_on = 0;
        for (const Walk walk : std::span(walks, walk_count)) {
            walks[going_on] = walk;
            going_on += walk.slot != no_index ? 1 : 0;
        }
        for (const Walk& walk : std::span(walks, going_on)) {
            __builtin_prefetch(entries + walk.slot);
        }
        return going_on;
    };
    for (Walk& walk : std::span(walks, count)) {
        walk.slot = heads[walk.tag & bucket_mask];
    }
    count = drop_finished(count);
    while (count != 0) {
        auto hit_count = static_cast<uint32_t>(hits_.size());
        if (hit_count > most_hits_per_box * first_hits_.size()) [[unlikely]] {
            for (const Walk& walk : std::span(walks, count)) {
                first_hits[walk.box] = skipped;
            }
            return;
        }
        Hit* const hits = hits_.resize(hit_count + count);
        for (Walk& walk : std::span(walks, count)) {
            const Entry& entry = entries[walk.slot];
            if (probes[walk.box].meets(entry, walk.cell_x, walk.cell_z) && entry.tag == walk.tag) {
                hits[hit_count] = {walk.slot, first_hits[walk.box]};
                first_hits[walk.box] = hit_count++;
            }
            walk.slot = entry.next;
        }
        hits_.resize(hit_count);
        count = drop_finished(count);
    }
}

} // namespace lpl
