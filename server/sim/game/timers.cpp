#include "sim/game/timers.hpp"

#include "core/check.hpp"
#include "core/maths/random.hpp"
#include "world/hash.hpp"
#include "world/world.hpp"

#include <numeric>

namespace lpl {

Timers::Timers(std::span<const std::string> kinds, uint32_t limit) : limit_(limit) {
    for (const std::string& name : kinds) {
        kinds_.push_back({name, hash_text(name)});
    }
}

uint64_t Timers::hash_of(const Kind& kind, const Timer& timer) {
    return mix64(mix64(mix64(kind.salt + static_cast<uint64_t>(timer.id)) + timer.due) +
                 static_cast<uint64_t>(timer.value));
}

uint64_t Timers::hash_of(EntityId id) const {
    uint64_t sum = 0;
    for (const Kind& kind : kinds_) {
        const Timer* timer = kind.running.find(id);
        sum += timer != nullptr ? hash_of(kind, *timer) : 0;
    }
    return sum;
}

void Timers::start(uint32_t kind, const Timer& timer) {
    LPL_ASSERT(kind < kinds_.size());
    stop(kind, timer.id);
    auto& [name, salt, running, alarms] = kinds_[kind];
    // A timer that is restarted in every tick would otherwise leave an alarm behind each time.
    if (alarms.size() >= 2 * running.all().size() + 64) {
        std::ranges::transform(running.all(), alarms.resize(running.all().size()),
                               [](const Timer& kept) { return Alarm{kept.due, kept.id}; });
        std::ranges::make_heap(alarms, std::greater{});
    }
    running[timer.id] = timer;
    alarms.push_back({timer.due, timer.id});
    std::ranges::push_heap(alarms, std::greater{});
    hash_ += hash_of(kinds_[kind], timer);
    ++size_;
}

void Timers::stop(uint32_t kind, EntityId id) {
    if (const Timer* timer = kinds_[kind].running.find(id)) {
        hash_ -= hash_of(kinds_[kind], *timer);
        kinds_[kind].running.erase(id);
        --size_;
    }
}

void Timers::forget(std::span<const EntityId> gone) {
    for (uint32_t kind = 0; kind < kinds_.size(); ++kind) {
        for (size_t index = 0; index < gone.size() && !kinds_[kind].running.all().empty(); ++index) {
            stop(kind, gone[index]);
        }
    }
}

void Timers::after_flush(const World& world) {
    forget(world.despawned());
}

void Timers::take_due(uint32_t kind, Tick tick, Scratch<Timer>& due) {
    auto& [name, salt, running, alarms] = kinds_[kind];
    // A running timer with no alarm would never fire.
    LPL_ASSERT(alarms.size() >= running.all().size());
    while (!alarms.empty() && alarms[0].due <= tick) {
        const Alarm alarm = alarms[0];
        std::ranges::pop_heap(alarms, std::greater{});
        alarms.resize(alarms.size() - 1);
        if (const Timer* timer = running.find(alarm.id); timer != nullptr && timer->due == alarm.due) {
            due.push_back(*timer);
            stop(kind, alarm.id);
        }
    }
}

bool Timers::any_for(EntityId id) const {
    return size_ != 0 &&
           std::ranges::any_of(kinds_, [&](const Kind& kind) { return kind.running.find(id) != nullptr; });
}

void Timers::save(ByteWriter& out) const {
    LPL_ASSERT(size_ ==
               std::accumulate(kinds_.begin(), kinds_.end(), size_t{0},
                               [](size_t sum, const Kind& kind) { return sum + kind.running.all().size(); }));
    out.number(kinds_.size());
    for (const Kind& kind : kinds_) {
        out.list(kind.name);
        out.list(kind.running.all());
    }
}

void Timers::restore(ByteReader& in) {
    for (Kind& kind : kinds_) {
        kind.running.clear();
        kind.alarms.clear();
    }
    size_ = 0;
    hash_ = 0;
    resume(in, 0);
}

void Timers::save_of(std::span<const EntityId> ids, Tick now, ByteWriter& out) const {
    std::vector<std::pair<std::string_view, Timer>> found;
    for (const Kind& kind : kinds_) {
        for (const EntityId id : ids) {
            if (const Timer* timer = kind.running.find(id)) {
                found.emplace_back(kind.name, Timer{id, timer->due - now, timer->value});
            }
        }
    }
    out.number(found.size());
    for (const auto& [name, timer] : found) {
        out.list(name);
        out.list(std::span(&timer, 1));
    }
}

void Timers::resume(ByteReader& in, Tick now) {
    for (size_t kinds_left = in.count(2); kinds_left != 0; --kinds_left) {
        const auto kind = std::ranges::find(kinds_, in.text(), &Kind::name);
        for (size_t left = in.count(sizeof(Timer)); left != 0; --left) {
            if (const auto timer = in.get<Timer>(); kind != kinds_.end()) {
                start(static_cast<uint32_t>(kind - kinds_.begin()), {timer.id, timer.due + now, timer.value});
            }
        }
    }
}

size_t Timers::memory_bytes() const {
    size_t bytes = 0;
    for (const Kind& kind : kinds_) {
        bytes += total_memory_bytes(kind.running, kind.alarms);
    }
    return bytes;
}

} // namespace lpl
