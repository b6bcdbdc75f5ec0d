#include "store/replay/audit.hpp"

#include "sim/simulation.hpp"
#include "store/records/player_records.hpp"
#include "world/serial/entity_bundle.hpp"

namespace lpl {
namespace {

// Goes on to the next checkpoint, which is the nearest that the true state is known in full.
Error explain(Replayer& replayer, Replayer& stored, Error error, Tick agreed, const Progress& progress) {
    error.message += fmt::format("; the last hash that agreed was tick {}'s", agreed);
    const Extent& extent = replayer.extent();
    const Tick from = replayer.simulation()->tick();
    const auto next = std::ranges::lower_bound(extent.checkpoints, from);
    while (next != extent.checkpoints.end() && !replayer.at_checkpoint()) {
        const auto made = then(progress(replayer.simulation()->tick() - from, *next - from),
                               [&] { return replayer.step(); });
        if (!made || made->jumped) {
            return error;
        }
    }
    if (next != extent.checkpoints.end() && stored.load(*next) &&
        stored.rules().same_step(replayer.rules())) {
        if (const auto difference = first_difference(*replayer.simulation(), *stored.simulation())) {
            error.message += fmt::format("; at tick {} the replay and the checkpoint differ in {}", *next,
                                         describe(*difference));
        }
    }
    return error;
}

Result<> check_pages(Store& store, const Simulation& simulation, const Progress& progress) {
    const std::span<const Pages::Entry> pages = simulation.pages().all();
    Result<> done;
    for (size_t index = 0; done && index < pages.size(); ++index) {
        done = then(read_page(store, {pages[index].tile, pages[index].tick}, simulation.row_configuration()),
                    [&](const auto&) { return progress(index, pages.size()); });
    }
    return done;
}

// One step, to the state that the run really had as far as that is known.
Result<Replayer::Step> follow(Replayer& replayer) {
    return then(replayer.step(), [&](const Replayer::Step& made) {
        const bool strayed = replayer.at_checkpoint() && made.recorded_hash &&
                             *made.recorded_hash != replayer.simulation()->hash();
        return then(strayed ? replayer.load(replayer.simulation()->tick()) : Result<>(),
                    [&] { return made; });
    });
}

} // namespace

std::string describe(const StateDifference& difference) {
    return difference.entity == EntityId::none
               ? "the " + difference.field
               : fmt::format("entity {}, {}: {} and {}", static_cast<uint64_t>(difference.entity),
                             difference.field, difference.left, difference.right);
}

Result<Verification> verify(Store& store, const Extent& extent, const SimulationMaker& make, Tick first,
                            Tick last, const Progress& progress) {
    Replayer replayer(store, extent, make);
    Replayer stored(store, extent, make);
    if (Result<> found = replayer.seek(first, progress); !found) {
        return std::unexpected(found.error());
    }
    Verification done{.checkpoints = 1};
    for (Tick agreed = first; replayer.simulation()->tick() < last;) {
        const auto made = then(progress(replayer.simulation()->tick() - first, last - first),
                               [&] { return replayer.step(); });
        if (!made) {
            return std::unexpected(made.error());
        }
        Simulation& simulation = *replayer.simulation();
        ++(made->jumped ? done.gaps : done.ticks);
        if (made->recorded_hash && *made->recorded_hash != simulation.hash()) {
            return std::unexpected(explain(
                replayer, stored, hash_differs(simulation.tick(), simulation.hash(), *made->recorded_hash),
                agreed, progress));
        }
        done.hashes += made->recorded_hash ? 1 : 0;
        agreed = made->recorded_hash || made->jumped ? simulation.tick() : agreed;
        if (replayer.at_checkpoint()) {
            if (Result<> loaded = stored.load(simulation.tick()); !loaded) {
                return std::unexpected(loaded.error());
            }
            ++done.checkpoints;
        }
    }
    done.pages = replayer.simulation()->pages().all().size();
    done.hash = replayer.simulation()->hash();
    done.stored_players = replayer.simulation()->offline_players().stored().count;
    const Result<> checked = then(check_pages(store, *replayer.simulation(), progress),
                                  [&] { return check_players(store, *replayer.simulation(), progress); });
    return then(checked, [&] { return done; });
}

Result<std::optional<Divergence>> find_divergence(Replayer& left, Replayer& right, Tick first, Tick last,
                                                  const Progress& progress) {
    std::optional<Divergence> divergence;
    Result<> done = then(left.seek(first, progress), [&] { return right.seek(first, progress); });
    while (done) {
        const Tick now = std::max(left.simulation()->tick(), right.simulation()->tick());
        if (now > last) {
            break;
        }
        // One of them has jumped a gap.
        if (Replayer& behind = left.simulation()->tick() < now ? left : right;
            behind.simulation()->tick() < now) {
            done = then(follow(behind), [](const auto&) {});
            continue;
        }
        if (auto difference = first_difference(*left.simulation(), *right.simulation())) {
            return Divergence{divergence ? divergence->tick : now, std::move(difference), now};
        }
        if (now == last) {
            break;
        }
        const auto here = then(progress(now - first, last - first), [&] { return follow(left); });
        done = then(then(here, [&](const auto&) { return follow(right); }), [&](const Replayer::Step& there) {
            if (!divergence && here->recorded_hash && there.recorded_hash &&
                here->recorded_hash != there.recorded_hash) {
                divergence = {now + 1};
            }
        });
    }
    return then(done, [&] { return divergence; });
}

} // namespace lpl
