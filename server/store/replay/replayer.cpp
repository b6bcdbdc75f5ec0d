#include "store/replay/replayer.hpp"

#include "sim/simulation.hpp"
#include "world/serial/entity_bundle.hpp"

namespace lpl {

Error hash_differs(Tick tick, uint64_t replayed, uint64_t recorded) {
    return {fmt::format("tick {} replays with the hash {:016x}, and had {:016x}", tick, replayed, recorded)};
}

Replayer::Replayer(Store& store, Extent extent, SimulationMaker make)
    : store_(store), extent_(std::move(extent)), make_(std::move(make)), journal_(store) {}

bool Replayer::at_end() const {
    return simulation_->tick() >= extent_.last;
}

bool Replayer::at_checkpoint() const {
    return std::ranges::binary_search(extent_.checkpoints, simulation_->tick());
}

Result<> Replayer::load(Tick checkpoint) {
    rules_tick_ = extent_.rules_to_load(checkpoint);
    const Result<> loaded = then(read_rules(store_, rules_tick_), [&](Rules rules) -> Result<> {
        if (!simulation_ || !rules.same_step(rules_)) {
            simulation_.reset();
            Result<std::shared_ptr<Simulation>> made = make_(rules);
            if (!made) {
                return std::unexpected(made.error());
            }
            simulation_ = std::move(*made);
        }
        rules_ = std::move(rules);
        return load_checkpoint(store_, checkpoint, *simulation_, rules_);
    });
    if (!loaded) {
        simulation_.reset();
    }
    return loaded;
}

Result<> Replayer::seek(Tick tick, const Progress& progress) {
    if (tick < extent_.first || tick > extent_.last) {
        return fail("there is no tick {}: the ticks go from {} to {}", tick, extent_.first, extent_.last);
    }
    const Tick from = extent_.checkpoint_for(tick);
    if (!simulation_ || simulation_->tick() < from || simulation_->tick() > tick) {
        if (Result<> loaded = load(from); !loaded) {
            return loaded;
        }
    }
    while (simulation_->tick() < tick) {
        const Result<Step> made =
            then(progress(simulation_->tick() - from, tick - from), [&] { return step(); });
        if (!made) {
            return std::unexpected(made.error());
        }
        if (made->jumped) {
            return fail("tick {} is in a gap of the journal, which ends at tick {}", tick,
                        simulation_->tick());
        }
        if (made->recorded_hash && *made->recorded_hash != simulation_->hash()) {
            return std::unexpected(
                hash_differs(simulation_->tick(), simulation_->hash(), *made->recorded_hash));
        }
    }
    return {};
}

Result<Replayer::Step> Replayer::step(bool keep_effects) {
    const Tick now = simulation_->tick();
    if (const Tick rules_tick = extent_.rules_after(now); rules_tick != rules_tick_) {
        // Where the step changes there is a checkpoint, which the new rules read in their own way.
        const Result<> changed = then(read_rules(store_, rules_tick), [&](Rules rules) {
            if (!rules.same_step(rules_)) {
                return load(now);
            }
            rules_ = std::move(rules);
            rules_tick_ = rules_tick;
            return Result<>();
        });
        if (!changed) {
            return std::unexpected(changed.error());
        }
    }
    Step made;
    const Result<bool> found =
        journal_.read(now + 1, simulation_->row_configuration(), frame_, made.recorded_hash);
    if (!found) {
        return std::unexpected(found.error());
    }
    if (!*found) {
        const auto next = std::ranges::upper_bound(extent_.checkpoints, now);
        if (next == extent_.checkpoints.end()) {
            return fail("the journal lacks tick {}", now + 1);
        }
        return then(load(*next), [] { return Step{true, std::nullopt}; });
    }
    simulation_->advance(frame_);
    if (!keep_effects) {
        simulation_->effects().discard_after(0);
    }
    // A damaged checkpoint is no reason to stop a replay that has no need of it.
    if (!made.recorded_hash && at_checkpoint()) {
        if (const Result<Checkpoint> checkpoint = read_checkpoint(store_, now + 1)) {
            made.recorded_hash = checkpoint->hash;
        }
    }
    return made;
}

} // namespace lpl
