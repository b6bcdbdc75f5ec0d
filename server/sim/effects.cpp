#include "sim/effects.hpp"

namespace lpl {
namespace {

template <class T>
void drop_front(Scratch<T>& items, size_t count) {
    if (count != 0) {
        std::copy(items.begin() + count, items.end(), items.begin());
        items.resize(items.size() - count);
    }
}

} // namespace

void Effects::add(Tick tick, const Effect& effect, std::span<const uint8_t> bytes) {
    if ((held_.size() + 1) * overhead_bytes + bytes_.size() + bytes.size() > limit_bytes_) {
        dropped_ +=
            effect.kind != Effect::Kind::kick && !(effect.is_message() && effect.code == Effect::lost);
        if (const std::optional<Effect> remnant = effect.remnant()) {
            held_.push_back({tick, *remnant, 0});
        }
        return;
    }
    held_.push_back({tick, effect, bytes.size()});
    bytes_.append(bytes);
}

void Effects::release(Tick final_tick, Sink sink) {
    size_t count = 0;
    size_t offset = 0;
    for (; count < held_.size() && held_[count].tick <= final_tick; offset += held_[count++].byte_count) {
        releasing_ = held_[count].tick;
        sink(held_[count].effect, {bytes_.data() + offset, held_[count].byte_count});
    }
    drop_front(held_, count);
    drop_front(bytes_, offset);
}

void Effects::discard_after(Tick tick) {
    while (!held_.empty() && held_.back().tick > tick) {
        bytes_.resize(bytes_.size() - held_.back().byte_count);
        held_.resize(held_.size() - 1);
    }
}

} // namespace lpl
