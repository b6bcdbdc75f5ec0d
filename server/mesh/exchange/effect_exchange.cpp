#include "mesh/exchange/effect_exchange.hpp"

#include "proto/connection/channel.h"

namespace lpl {

void EffectExchange::reset(Tick last_kept) {
    collected_.clear();
    reliable_.discard_after(last_kept);
}

void EffectExchange::collect(Effects& own, Tick tick, Tick tick_offset, Sink sink) {
    own.release(tick, [&](const Effect& effect, ByteView bytes) {
        if (effect.is_message() || effect.kind == Effect::Kind::kick) {
            ByteWriter out(collected_);
            out.put(effect);
            out.list(bytes);
        } else {
            sink(own.releasing() + tick_offset, effect, bytes);
        }
    });
}

ByteView EffectExchange::write() {
    written_ = std::exchange(collected_, {});
    return written_;
}

bool EffectExchange::read(ByteView bytes, Tick tick, Tick client_tick) {
    ByteReader in(bytes);
    while (!in.at_end()) {
        auto effect = in.get<Effect>();
        effect.value = static_cast<int64_t>(client_tick);
        const ByteView payload = in.bytes();
        if (in.require(effect.kind <= Effect::Kind::kick &&
                       payload.size() <= LPL_CHANNEL_MAX_RELIABLE_BYTES)) {
            (effect.lane() == Effect::Lane::reliable ? reliable_ : unreliable_).add(tick, effect, payload);
        }
    }
    return in.ok();
}

void EffectExchange::release_unreliable(Sink sink) {
    unreliable_.release(UINT64_MAX, [&](const Effect& effect, ByteView bytes) {
        sink(static_cast<Tick>(effect.value), effect, bytes);
    });
}

void EffectExchange::release_reliable(Tick durable_tick, Sink sink) {
    reliable_.release(durable_tick, [&](const Effect& effect, ByteView bytes) {
        sink(static_cast<Tick>(effect.value), effect, bytes);
    });
}

} // namespace lpl
