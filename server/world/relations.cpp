#include "world/relations.hpp"

#include "core/check.hpp"
#include "world/hash.hpp"

namespace lpl {
namespace {

EntityId key_for(std::string_view name) {
    return EntityId{hash_text(name)};
}

uint64_t name_hash(EntityId id, std::string_view name) {
    return mix64(hash_text(name) + static_cast<uint64_t>(id));
}

uint64_t link_hash(EntityId child, const Attachment& link) {
    uint64_t hash = mix64(mix64(static_cast<uint64_t>(child)) + static_cast<uint64_t>(link.parent));
    for (const int32_t part :
         {link.offset.x.raw, link.offset.y.raw, link.offset.z.raw, int32_t{link.turns}}) {
        hash = mix64(hash + static_cast<uint32_t>(part));
    }
    return hash;
}

} // namespace

std::optional<Name> Name::from(std::string_view text) {
    if (text.size() > max_bytes) {
        return std::nullopt;
    }
    Name name;
    name.size_ = static_cast<uint8_t>(text.copy(name.bytes_.data(), max_bytes));
    return name;
}

std::string_view Relations::name_of(EntityId id) const {
    const Named* entry = names_.find(id);
    return entry != nullptr ? entry->name.text() : std::string_view();
}

EntityId Relations::named(std::string_view name) const {
    const Owner* owner = owners_.find(key_for(name));
    return owner != nullptr && name_of(owner->entity) == name ? owner->entity : EntityId::none;
}

bool Relations::rename(EntityId id, const Name& name) {
    if (const Owner* owner = owners_.find(key_for(name.text())); owner != nullptr && owner->entity != id) {
        return false;
    }
    if (const std::string_view old = name_of(id); !old.empty()) {
        hash_ -= name_hash(id, old);
        owners_.erase(key_for(old));
        names_.erase(id);
    }
    if (!name.text().empty()) {
        hash_ += name_hash(id, name.text());
        owners_[key_for(name.text())].entity = id;
        names_[id].name = name;
    }
    LPL_ASSERT(names_.all().size() == owners_.all().size());
    return true;
}

const Attachment* Relations::attachment_of(EntityId child) const {
    const Node* node = nodes_.find(child);
    return node != nullptr && node->attachment.parent != EntityId::none ? &node->attachment : nullptr;
}

EntityId Relations::root_of(EntityId id) const {
    while (const Attachment* link = attachment_of(id)) {
        id = link->parent;
    }
    return id;
}

EntityId Relations::first_child(EntityId parent) const {
    const Node* node = nodes_.find(parent);
    return node != nullptr ? node->first_child : EntityId::none;
}

EntityId Relations::next_sibling(EntityId child) const {
    const Node* node = nodes_.find(child);
    return node != nullptr ? node->next_sibling : EntityId::none;
}

int Relations::height_of(EntityId id) const {
    int height = 0;
    for (EntityId child = first_child(id); child != EntityId::none; child = next_sibling(child)) {
        height = std::max(height, height_of(child) + 1);
    }
    return height;
}

bool Relations::can_attach(EntityId child, EntityId parent) const {
    int depth = height_of(child);
    for (EntityId above = parent; above != child; ++depth) {
        const Attachment* link = attachment_of(above);
        if (link == nullptr) {
            return depth < max_depth;
        }
        above = link->parent;
    }
    return false;
}

void Relations::attach(EntityId child, const Attachment& attachment) {
    const EntityId sibling = std::exchange(nodes_[attachment.parent].first_child, child);
    if (sibling != EntityId::none) {
        nodes_[sibling].previous_sibling = child;
    }
    Node& node = nodes_[child];
    node.attachment = attachment;
    node.next_sibling = sibling;
    hash_ += link_hash(child, attachment);
}

void Relations::detach(EntityId child) {
    const Node old = nodes_[child];
    nodes_[child] = {.id = child, .first_child = old.first_child};
    if (old.next_sibling != EntityId::none) {
        nodes_[old.next_sibling].previous_sibling = old.previous_sibling;
    }
    if (old.previous_sibling != EntityId::none) {
        nodes_[old.previous_sibling].next_sibling = old.next_sibling;
    } else {
        nodes_[old.attachment.parent].first_child = old.next_sibling;
    }
    hash_ -= link_hash(child, old.attachment);
    drop_if_alone(child);
    drop_if_alone(old.attachment.parent);
}

void Relations::add_of(EntityId id, const Relations& other) {
    if (const Named* named = other.names_.find(id)) {
        rename(id, named->name);
    }
    if (const Attachment* link = other.attachment_of(id)) {
        attach(id, *link);
    }
}

void Relations::for_each_entity(FunctionRef<void(EntityId)> visit) const {
    std::ranges::for_each(names_.all(), visit, &Named::id);
    std::ranges::for_each(nodes_.all(), visit, &Node::id);
}

void Relations::add(const Relations& other) {
    for (const auto& [id, name] : other.names_.all()) {
        rename(id, name);
    }
    for (const Node& node : other.nodes_.all()) {
        if (node.attachment.parent != EntityId::none) {
            attach(node.id, node.attachment);
        }
    }
}

void Relations::save(ByteWriter& out) const {
    const auto write_sorted = [&](auto records, auto write) {
        std::vector<EntityId> ids(records.size());
        std::ranges::transform(records, ids.begin(), [](const auto& record) { return record.id; });
        std::ranges::sort(ids);
        std::ranges::for_each(ids, write);
        out.put(EntityId::none);
    };
    write_sorted(names_.all(), [&](EntityId id) {
        out.put(id);
        out.list(name_of(id));
    });
    write_sorted(nodes_.all(), [&](EntityId id) {
        if (const Attachment* link = attachment_of(id)) {
            out.put(id, link->parent, link->offset, link->turns);
        }
    });
}

void Relations::restore(ByteReader& in) {
    names_.clear();
    owners_.clear();
    nodes_.clear();
    hash_ = 0;
    for (EntityId id; (id = in.get<EntityId>()) != EntityId::none;) {
        const std::optional<Name> name = Name::from(in.text());
        in.require(name && rename(id, *name));
    }
    for (EntityId id; (id = in.get<EntityId>()) != EntityId::none;) {
        const Attachment link{in.get<EntityId>(), in.get<Vec3>(), in.flag()};
        if (in.require(link.parent != EntityId::none && attachment_of(id) == nullptr &&
                       can_attach(id, link.parent))) {
            attach(id, link);
        }
    }
}

uint32_t link_traits(const Relations& relations, EntityId id) {
    return (relations.attachment_of(id) != nullptr ? trait::attached : 0) |
           (relations.first_child(id) != EntityId::none ? trait::parent : 0);
}

void Relations::drop_if_alone(EntityId id) {
    if (attachment_of(id) == nullptr && first_child(id) == EntityId::none) {
        nodes_.erase(id);
    }
}

} // namespace lpl
