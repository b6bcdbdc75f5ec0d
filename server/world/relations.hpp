#pragma once

#include "core/bytes.hpp"
#include "core/function_ref.hpp"
#include "core/maths/geometry.hpp"
#include "world/chunks/id_map.hpp"

#include <array>
#include <optional>
#include <string_view>

namespace lpl {

/// Up to 47 bytes of text, held in place so that a command can carry it. Empty means no name.
class Name {
public:
    static constexpr size_t max_bytes = 47;

    /// Nothing if the text is too long.
    [[nodiscard]] static std::optional<Name> from(std::string_view text);
    [[nodiscard]] std::string_view text() const { return {bytes_.data(), size_}; }

private:
    std::array<char, max_bytes> bytes_{};
    uint8_t size_ = 0;
};

/// How a child hangs on its parent.
struct Attachment {
    EntityId parent = EntityId::none;
    /// From the parent's centre to the child's.
    Vec3 offset{};
    /// The child takes the parent's rotation, and the offset turns with it.
    bool turns = false;
};

/// Names, and which entity is attached to which. Few entities have either, so they are kept apart from the
/// columns, by id, and a migration does not touch them. Only a flush changes them.
class Relations {
public:
    /// Links from a root to its deepest descendant.
    static constexpr int max_depth = 16;

    [[nodiscard]] std::string_view name_of(EntityId id) const;
    /// `none` if no entity has the name.
    [[nodiscard]] EntityId named(std::string_view name) const;
    /// False if another entity has that name.
    bool rename(EntityId id, const Name& name);

    [[nodiscard]] bool no_links() const { return nodes_.all().empty(); }
    /// Null if the entity has no parent.
    [[nodiscard]] const Attachment* attachment_of(EntityId child) const;
    [[nodiscard]] EntityId root_of(EntityId id) const;
    /// Children come in no defined order. Both give `none` at the end.
    [[nodiscard]] EntityId first_child(EntityId parent) const;
    [[nodiscard]] EntityId next_sibling(EntityId child) const;

    /// False if the link would close a cycle or go past max_depth.
    [[nodiscard]] bool can_attach(EntityId child, EntityId parent) const;
    /// The child must have no parent, and can_attach() must hold.
    void attach(EntityId child, const Attachment& attachment);
    /// The child must have a parent.
    void detach(EntityId child);

    /// Copies from `other` the name of one entity and its link to its parent.
    void add_of(EntityId id, const Relations& other);
    /// Visits each entity that has a name or a link, in no defined order, and twice if it has both.
    void for_each_entity(FunctionRef<void(EntityId)> visit) const;
    /// Copies all names and links of `other`, whose entities must have none here. A name that is taken is
    /// left out.
    void add(const Relations& other);
    /// Writes in the order of the ids, so that equal relations give equal bytes.
    void save(ByteWriter& out) const;
    void restore(ByteReader& in);

    /// The entities that have a name, plus those that have a parent or a child.
    [[nodiscard]] size_t entry_count() const { return names_.all().size() + nodes_.all().size(); }
    [[nodiscard]] uint64_t hash() const { return hash_; }
    [[nodiscard]] size_t memory_bytes() const { return total_memory_bytes(names_, owners_, nodes_); }

private:
    struct Named {
        EntityId id;
        Name name{};
    };

    /// Keyed by the hash of a name. Two names with one hash count as the same.
    struct Owner {
        EntityId id;
        EntityId entity{};
    };

    struct Node {
        EntityId id;
        Attachment attachment{};
        EntityId first_child{};
        EntityId next_sibling{};
        EntityId previous_sibling{};
    };

    [[nodiscard]] int height_of(EntityId id) const;
    void drop_if_alone(EntityId id);

    IdMap<Named> names_;
    IdMap<Owner> owners_;
    IdMap<Node> nodes_;
    uint64_t hash_ = 0;
};

/// Which of trait::attached and trait::parent the entity must have, given its links.
[[nodiscard]] uint32_t link_traits(const Relations& relations, EntityId id);

} // namespace lpl
