// What a simulation does as one node's part of a world. docs/mesh.md has the rules.

#include "sim/simulation.hpp"
#include "world/parcel.hpp"

namespace lpl {

void Simulation::assign_owner(EntityId id) {
    const EntityView root = share_ ? world_->find(id) : EntityView{};
    if (!root || share_->owns(root.chunk->coord())) {
        return;
    }
    const std::vector<EntityId> family = world_->family_of(id, true);
    for (const EntityId member : family) {
        world_->set_ghost(world_->registry().slot_of(member), true);
    }
    timers_.forget(family);
}

bool Simulation::take_mail(ByteView orders, ByteView absences) {
    ByteReader away(absences);
    while (!away.at_end()) {
        const auto player = away.get<PlayerId>();
        if (const ByteView avatar = away.bytes(); away.require(!avatar.empty())) {
            offline_.keep({player, tick_, {avatar.begin(), avatar.end()}});
        }
    }
    ByteReader given(orders);
    if (!orders.empty() && read_orders_) {
        read_orders_(given);
    }
    return away.finished() && given.finished();
}

bool Simulation::is_common(Section section) {
    return section != Section::relations && section != Section::events && section != Section::rewind &&
           section != Section::pages;
}

void Simulation::save_common(Section section, Bytes& bytes) const {
    if (section != Section::timers) {
        return save(section, bytes);
    }
    bytes.clear();
    ByteWriter out(bytes);
    timers_.save_of(std::array{EntityId::none}, 0, out);
}

Result<> Simulation::load_common(Tick tick, std::map<Section, Bytes> sections,
                                 std::shared_ptr<const Level> level) {
    const auto blank = [&](Section section, const auto& part) {
        Bytes& bytes = sections[section];
        bytes.clear();
        ByteWriter out(bytes);
        part.save(out);
    };
    blank(Section::relations, Relations());
    blank(Section::events, Events(0));
    blank(Section::pages, Pages());
    // No depth, no tracks and no samples.
    sections[Section::rewind] = Bytes(3);
    share_->orders.clear();
    share_->absences.clear();
    return load({tick, {}, std::move(sections), std::move(level)});
}

void Simulation::give_up(std::span<const EntityId> ids, ByteWriter& out) {
    timers_.save_of(ids, 0, out);
    timers_.forget(ids);
    events_.give_up(*world_, ids, out);
    for (const EntityId id : ids) {
        world_->set_ghost(world_->registry().slot_of(id), true);
    }
}

void Simulation::save_belongings(ByteWriter& out) const {
    timers_.save(out);
    events_.save(out);
}

void Simulation::take_belongings(ByteReader& in) {
    timers_.resume(in, 0);
    events_.take_over(in);
}

bool Simulation::mirror(std::span<const ForeignRows> rows, std::span<const uint32_t> kept,
                        const Relations& relations) {
    rewind_.before_flush();
    if (!world_->mirror(rows, kept, relations, mirrored_)) {
        return false;
    }
    rewind_.after_mirror(mirrored_);
    return true;
}

uint64_t Simulation::hash_share() {
    std::vector<EntityId> ghosts;
    world_->registry().ghosts().for_each(
        [&](uint32_t slot) { ghosts.push_back(world_->registry()[slot].id); });
    const uint64_t own = world_->hash() - world_->copy_out(ghosts).hash(world_->schema()) + events_.hash() +
                         timers_.hash() - timers_.hash_of(EntityId::none) +
                         rewind_.hash([&](EntityId id) { return !world_->is_ghost(id); });
    const uint64_t common = sections_hash() - world_->relations().hash() - events_.hash() - timers_.hash() +
                            timers_.hash_of(EntityId::none) - rewind_.hash();
    return own + (leads() ? common : 0);
}

} // namespace lpl
