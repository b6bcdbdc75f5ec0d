#include "world/resting_search.hpp"

namespace lpl {

void RestingIndex::Search::finish_walks(const RestingIndex& index, size_t count, const Probe* probes,
                                        uint32_t* first_hits) {
    Walk* const walks = walks_.data();
    const Entry* const entries = &index.entries_[0];
    while (count != 0) {
        auto hit_count = static_cast<uint32_t>(hits_.size());
        if (hit_count > most_hits_per_box * first_hits_.size()) [[unlikely]] {
            for (const Walk& walk : std::span(walks, count)) {
                first_hits[walk.box] = skipped;
            }
            return;
        }
        Hit* const hits = hits_.resize(hit_count + count);
        size_t going_on = 0;
        for (size_t place = 0; place < count; ++place) {
            const Walk& walk = walks[place];
            const Entry& entry = entries[walk.slot];
            const uint32_t met = uint32_t{probes[walk.box].meets(entry, walk.cell_x, walk.cell_z)} &
                                 uint32_t{entry.tag == walk.tag};
            const uint32_t earlier = first_hits[walk.box];
            hits[hit_count] = {walk.slot, earlier};
            first_hits[walk.box] = earlier + met * (hit_count - earlier);
            hit_count += met;
            walks[going_on] = walk;
            walks[going_on].slot = entry.next;
            going_on += entry.next != no_index ? 1 : 0;
        }
        hits_.resize(hit_count);
        count = going_on;
    }
}

} // namespace lpl
