#include "store/paging/pager.hpp"

#include "core/check.hpp"
#include "sim/simulation.hpp"
#include "store/records/archive.hpp"

namespace lpl {
namespace {

constexpr uint32_t looks_per_second = 4;
constexpr uint32_t request_rounds_per_second = 20;
constexpr size_t most_on_their_way = 64;
constexpr uint32_t retry_seconds = 10;
// A tick moves no more once it has moved this many entities. Each takes a third of a microsecond or so.
constexpr uint64_t entities_per_tick = 1000;

} // namespace

Pager::Pager(Simulation& simulation, StoreWriter& writer, const StorageSettings& settings, StoreLog log)
    : simulation_(simulation), writer_(writer), settings_(settings), log_(std::move(log)),
      tick_rate_(simulation.settings().world.tick_rate_hz) {
    if (simulation.tiers() != nullptr && settings.paging) {
        simulation.world().paged_tiles().accept_requests();
    }
}

std::vector<Page> Pager::find_unreadable(Store& store, const Simulation& simulation, const StoreLog& log) {
    std::vector<Page> pages;
    for (const Pages::Entry& entry : simulation.pages().all()) {
        if (const auto read = read_page(store, {entry.tile, entry.tick}, simulation.row_configuration());
            !read) {
            log.warning(
                fmt::format("{}; its {} entities are given up", read.error().message, entry.entities));
            pages.push_back({entry.tile, entry.tick});
        }
    }
    return pages;
}

Pager::Tile& Pager::note(TierMap::TileCoord coord) {
    const EntityId key{coord.key()};
    Tile* known = tiles_.find(key);
    Tile& tile = known != nullptr ? *known : tiles_[key] = {key, coord, simulation_.tick()};
    tile.seen = simulation_.tick();
    return tile;
}

void Pager::fetch(TierMap::TileCoord coord) {
    const Pages::Entry* page = simulation_.pages().find(coord);
    // A tick that is not final could page out something else when it is resimulated.
    if (page == nullptr || page->tick > final_tick_ || on_their_way_ == most_on_their_way) {
        return;
    }
    if (const Request* request = requests_.find(page->id);
        request != nullptr && simulation_.tick() < request->until) {
        return;
    }
    const World& world = simulation_.world();
    if (world.entity_count() + entities_on_their_way_ + page->entities > world.settings().max_entities) {
        ++counters_.pages_refused;
        requests_[page->id].until = simulation_.tick() + tick_rate_ / looks_per_second;
        return;
    }
    requests_[page->id].until = UINT64_MAX;
    ++on_their_way_;
    entities_on_their_way_ += page->entities;
    writer_.fetch({coord, page->tick});
}

void Pager::want_around(WideVec3 place) {
    if (simulation_.tiers() == nullptr || !settings_.paging ||
        !position_fault({place.x, 0, place.z}).empty()) {
        return;
    }
    const Box region = Box{place, place}.grown(
        metres(simulation_.tiers()->radii().background_m + TierMap::hysteresis_m + settings_.prefetch_m));
    const TierMap::TileCoord first = TierMap::tile_at(region.min);
    const TierMap::TileCoord last = TierMap::tile_at(region.max);
    for (int32_t z = first.z; z <= last.z; ++z) {
        for (int32_t x = first.x; x <= last.x; ++x) {
            note({x, z}).wanted = simulation_.tick();
            fetch({x, z});
        }
    }
}

void Pager::follow_requests() {
    World& world = simulation_.world();
    world.paged_tiles().take_requests([&](ChunkCoord place) {
        const TierMap::TileCoord coord{place.x, place.z};
        const Pages::Entry* page = simulation_.pages().find(coord);
        if (world.entity_count() + entities_on_their_way_ + (page != nullptr ? page->entities : 0) >
            Pages::crowded_at(world.settings().max_entities)) {
            return;
        }
        if (Tile* known = tiles_.find(EntityId{coord.key()})) {
            known->wanted = simulation_.tick();
        }
        fetch(coord);
    });
}

// Fetches the pages that hold static boxes, where there is room. Once such a page is back, its static boxes
// stay and its other entities leave again.
void Pager::unseal_tiles() {
    const std::span<const Pages::Entry> pages = simulation_.pages().all();
    // Half of the fetches are left for the pages that someone waits for.
    for (size_t left = std::min(pages.size(), most_on_their_way);
         left != 0 && on_their_way_ < most_on_their_way / 2; --left) {
        const Pages::Entry& page = pages[next_page_++ % pages.size()];
        const uint64_t more = entities_on_their_way_ + page.entities;
        const World& world = simulation_.world();
        const uint32_t most = world.settings().max_entities;
        if (page.statics_stayed == 0 &&
            simulation_.paging().static_count() + more <= Pages::room_for_statics(most) &&
            world.entity_count() + more <= Pages::crowded_at(most)) {
            fetch(page.tile);
        }
    }
}

// Notes which tiles have entities in memory, visiting each chunk once a second.
void Pager::sweep_chunks() {
    const World& world = simulation_.world();
    const int32_t across = 1 << std::max(world.chunk_shift() - TierMap::tile_shift, 0);
    for (uint32_t left = world.chunk_index_bound() / tick_rate_ + 1; left != 0; --left) {
        next_chunk_ = next_chunk_ + 1 < world.chunk_index_bound() ? next_chunk_ + 1 : 0;
        if (const Chunk* chunk = world.chunk_by_index(next_chunk_)) {
            const TierMap::TileCoord corner = TierMap::tile_at(chunk->origin());
            for (int32_t index = 0; index < across * across; ++index) {
                note({corner.x + index % across, corner.z + index / across});
            }
        }
    }
}

// In a world that is nearly full, room for what is wanted matters more than a second visit.
Tick Pager::time_to_live() const {
    const World& world = simulation_.world();
    const bool crowded = world.entity_count() > Pages::crowded_at(world.settings().max_entities);
    return Tick{crowded ? 1 : settings_.page_after_seconds} * tick_rate_;
}

void Pager::list_idle() {
    const Tick now = simulation_.tick();
    idle_.clear();
    for (size_t index = tiles_.all().size(); index-- > 0;) {
        if (const Tile tile = tiles_.all()[index]; now - tile.seen > 2 * Tick{tick_rate_}) {
            tiles_.erase(tile.id);
        } else if (now - tile.wanted >= time_to_live()) {
            idle_.push_back(tile.coord);
        }
    }
    // Sorted, so that the order in which the tiles were seen does not matter.
    std::ranges::sort(idle_, {}, &TierMap::TileCoord::key);
    for (size_t index = requests_.all().size(); index-- > 0;) {
        if (const Request request = requests_.all()[index]; request.until <= now) {
            requests_.erase(request.id);
        }
    }
}

void Pager::look(Tick final_tick, bool can_write) {
    LPL_ASSERT(final_tick_ <= final_tick);
    final_tick_ = final_tick;
    can_write_ = can_write;
    const Tick now = simulation_.tick();
    const Tiers* tiers = simulation_.tiers();
    if (tiers != nullptr) {
        bool waits = false;
        for (const TierMap::TileCoord tile : tiers->awaited()) {
            waits |= simulation_.pages().find(tile) != nullptr;
            fetch(tile);
        }
        counters_.waiting_ticks += waits ? 1 : 0;
        for (const TierMap::TileCoord tile : tiers->awaited_in_flight()) {
            fetch(tile);
        }
    }
    if (tiers == nullptr || !settings_.paging) {
        const std::span<const Pages::Entry> pages = simulation_.pages().all();
        for (size_t count = 0; count < std::min(pages.size(), Pages::most_in_a_tick); ++count) {
            fetch(pages[(now * Pages::most_in_a_tick + count) % pages.size()].tile);
        }
        return;
    }
    const size_t period = tick_rate_ / looks_per_second;
    const std::span<const Players::Player> players = simulation_.players().all();
    for (size_t index = now % period; index < players.size(); index += period) {
        if (const EntityView avatar = simulation_.world().find(players[index].avatar)) {
            want_around(avatar.position());
        }
    }
    for (size_t index = now % period; index < tiers->anchors().size(); index += period) {
        want_around(tiers->anchors()[index].position);
    }
    if (now % std::max(tick_rate_ / request_rounds_per_second, 1U) == 0) {
        follow_requests();
    }
    if (simulation_.world().paged_tiles().sealed_count() != 0) {
        unseal_tiles();
    }
    sweep_chunks();
    if (now % tick_rate_ == tick_rate_ / 2) {
        list_idle();
    }
}

void Pager::add_to_frame(Frame& frame) {
    const Tick now = simulation_.tick();
    uint64_t moved = 0;
    for (; !lost_.empty() && frame.page_ins.size() < Pages::most_in_a_tick; lost_.pop_back()) {
        frame.page_ins.push_back(lost_.back());
    }
    if (on_their_way_ != 0) {
        writer_.take_fetched(fetched_);
    }
    LPL_ASSERT(fetched_.size() <= on_their_way_ && on_their_way_ <= most_on_their_way);
    for (; !fetched_.empty() && moved < entities_per_tick && frame.page_ins.size() < Pages::most_in_a_tick;
         fetched_.pop_front()) {
        const auto& [page, error] = fetched_.front();
        const Pages::Entry* entry = simulation_.pages().find(page.tile);
        const uint64_t entities = entry != nullptr ? entry->entities : 0;
        entities_on_their_way_ =
            --on_their_way_ == 0 ? 0 : entities_on_their_way_ - std::min(entities, entities_on_their_way_);
        requests_[EntityId{page.tile.key()}].until = error ? now + Tick{retry_seconds} * tick_rate_ : 0;
        if (error) {
            ++counters_.page_errors;
            log_.warning(fmt::format("{}; that tile stands still (if it stays so, restore a backup, or start "
                                     "once with --accept-loss)",
                                     error->message));
        } else if (entry != nullptr && entry->tick == page.tick) {
            frame.page_ins.push_back(page);
            moved += entities;
            note(page.tile).wanted = now;
        }
    }
    for (size_t tried = 0;
         can_write_ && !idle_.empty() && moved < entities_per_tick && tried < Pages::most_in_a_tick;
         ++tried) {
        const TierMap::TileCoord coord = idle_.back();
        idle_.resize(idle_.size() - 1);
        Tile& tile = note(coord);
        if (now - tile.wanted < time_to_live()) {
            continue;
        }
        tile.wanted = now;
        const size_t count = simulation_.paging().pageable(coord).size();
        moved += count + entities_per_tick / 8;
        if (count != 0 && simulation_.pages().find(coord) != nullptr) {
            // A tile has one page, so that page comes back first, and then leaves again with the entities
            // that have come since.
            fetch(coord);
        } else if (count != 0) {
            frame.page_outs.push_back(coord);
        }
    }
}

void Pager::count(StorageCounters& counters) const {
    counters.page_errors = counters_.page_errors;
    counters.pages_refused = counters_.pages_refused;
    counters.waiting_ticks = counters_.waiting_ticks;
}

} // namespace lpl
