#pragma once

#include "core/error.hpp"
#include "core/ids.hpp"
#include "core/maths/quat.hpp"
#include "world/blobs/blob_pool.hpp"

#include <array>
#include <optional>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

namespace lpl {

/// Columns come in groups. Every chunk has group 0. A chunk takes memory for another group only once one of
/// its entities has a value there; until then the group reads as zeros.
enum class ColumnGroup : uint8_t { dense = 0, force = 1, displacement = 2, sight = 3, movement = 4 };

inline constexpr size_t built_in_column_groups = 5;

inline constexpr size_t max_column_groups = 64;

/// Where a column lies in each chunk.
struct ColumnPlace {
    ColumnGroup group = ColumnGroup::dense;
    uint8_t bytes = 0;
    bool double_buffered = false;
    /// Bytes that each row takes in the group's earlier columns.
    uint16_t offset = 0;

    [[nodiscard]] constexpr uint16_t end() const {
        return static_cast<uint16_t>(offset + bytes * (double_buffered ? 2 : 1));
    }
};

template <class T>
struct Column : ColumnPlace {
    static_assert(std::has_unique_object_representations_v<T>, "the hash reads every byte");
    static_assert(sizeof(T) == 1 || sizeof(T) == 2 || sizeof(T) == 4 || sizeof(T) == 8);
};

/// A vector is three columns, so that SIMD code loads one axis of many bodies.
using VectorColumn = std::array<Column<int32_t>, 3>;

/// The built-in columns. Their places are constants, so reaching one costs a multiplication. Lengths,
/// speeds and masses are the raw values of Fixed32.
namespace column {

enum class Buffers : uint8_t { one, two };

template <class T>
constexpr Column<T> after(ColumnPlace previous, Buffers buffers = Buffers::one) {
    return {{previous.group, sizeof(T), buffers == Buffers::two, previous.end()}};
}

constexpr VectorColumn vector_after(ColumnPlace previous, Buffers buffers = Buffers::one) {
    const auto x = after<int32_t>(previous, buffers);
    const auto y = after<int32_t>(x, buffers);
    return {x, y, after<int32_t>(y, buffers)};
}

/// The centre, from the chunk's origin.
inline constexpr auto position = vector_after({}, Buffers::two);
inline constexpr auto velocity = vector_after(position[2], Buffers::two);
inline constexpr auto motion = after<uint32_t>(velocity[2], Buffers::two);
inline constexpr auto half_size = vector_after(motion);
inline constexpr auto traits = after<uint32_t>(half_size[2]);
inline constexpr auto drive_x = after<int32_t>(traits);
inline constexpr auto drive_z = after<int32_t>(drive_x);
inline constexpr auto mass = after<int32_t>(drive_z);
inline constexpr auto layers = after<uint32_t>(mass);
inline constexpr auto slot = after<uint32_t>(layers);
inline constexpr auto id = after<EntityId>(slot);
inline constexpr auto rotation = after<PackedQuat>(id);
inline constexpr auto health = after<int32_t>(rotation);

/// The force for each kilogram. The next step applies it, and leaves zero in the other buffer.
inline constexpr auto force = vector_after({.group = ColumnGroup::force}, Buffers::two);
/// Replaces PhysicsSettings::damping for this body. 0 keeps the world's.
inline constexpr auto damping = after<int32_t>(force[2]);
/// The body's gravity scale minus 1, so that a chunk without the group has the default. A scale of 0 is
/// `trait::weightless` instead.
inline constexpr auto extra_gravity = after<int32_t>(damping);
/// How far the character controller moves a character in this tick.
inline constexpr auto displacement = vector_after({.group = ColumnGroup::displacement});

/// From how far clients are sent the entity. 0 means each client's view radius.
inline constexpr auto view_distance = after<int32_t>({.group = ColumnGroup::sight});
/// How much the entity counts where entities compete for a client's budget. 0 means 1.
inline constexpr auto view_priority = after<int32_t>(view_distance);
/// The only group whose members see the entity, or 0.
inline constexpr auto shown_only_to = after<uint64_t>(view_priority);
/// These two, and `groups`, are blobs. IdSet in world/sight.hpp reads them.
inline constexpr auto hidden_from_players = after<uint64_t>(shown_only_to);
inline constexpr auto hidden_from_groups = after<uint64_t>(hidden_from_players);
/// Of an avatar: the groups that its player is in, and how far the player sees. A radius of 0 means
/// `replication.view_radius`.
inline constexpr auto groups = after<uint64_t>(hidden_from_groups);
inline constexpr auto view_radius = after<int32_t>(groups);

/// A blob of the body's own rules of movement. world/movement.hpp reads this and the rest.
inline constexpr auto movement_rules = after<uint64_t>({.group = ColumnGroup::movement});
/// An avatar whose player controls another body names that body here, and the body names the avatar.
inline constexpr auto control_partner = after<EntityId>(movement_rules);
/// From here on, the members of lpl_character_state.
inline constexpr auto ride = after<EntityId>(control_partner);
inline constexpr auto carry = vector_after(ride);
inline constexpr auto standing_half_height = after<int32_t>(carry[2]);
inline constexpr auto movement_mode = after<uint16_t>(standing_half_height);
inline constexpr auto knock_back_ticks = after<uint16_t>(movement_mode);
inline constexpr auto movement_fields = [] {
    std::array<Column<int32_t>, 8> fields{};
    ColumnPlace previous = knock_back_ticks;
    for (Column<int32_t>& field : fields) {
        field = after<int32_t>(previous);
        previous = field;
    }
    return fields;
}();

} // namespace column

enum class Visibility : uint8_t {
    server,   ///< It is never sent.
    owner,    ///< To the player whose avatar the entity is, or is attached to.
    everyone, ///< To every client that sees the entity.
    group,    ///< To the owner, and to the members of the group that `Sharing::group_column` names.
};

/// The bits of Schema::revealed(): what clients are told of an entity besides its columns.
namespace reveal {
inline constexpr uint32_t names = 1U << 0;
inline constexpr uint32_t parents = 1U << 1;
inline constexpr uint32_t players = 1U << 2;
inline constexpr uint32_t all = names | parents | players;
} // namespace reveal

enum class ValueType : uint8_t {
    unsigned_integer,
    signed_integer,
    fixed_point,
    rotation,
    text,
    bytes,
    array
};

/// Which clients get a column, and how exactly.
struct Sharing {
    Visibility visibility = Visibility::server;
    ValueType type = ValueType::unsigned_integer;
    /// A value is rounded to a multiple of two to this power, and a change within that is not sent.
    uint8_t dropped_bits = 0;
    /// The other bits of an unsigned value are sent as zeros.
    uint64_t mask = UINT64_MAX;
    /// For text, bytes and arrays: the longest value. 0 sets no limit, and is only for a built-in column.
    uint32_t max_bytes = 0;
    /// For an array: the size of one element.
    uint32_t element_bytes = 0;
    /// For Visibility::group: the 8-byte column, beside this one, that names each entity's group. 0 is
    /// nobody.
    std::optional<ColumnPlace> group_column{};
};

/// Whether a blob column of this type and these limits can hold the bytes.
[[nodiscard]] bool can_hold(const Sharing& sharing, ByteView bytes);

/// How replication learns that a game's shared column has changed, other than by a command.
struct Watching {
    /// If true, replication compares the column for each snapshot. Otherwise whoever writes it calls
    /// World::mark_written().
    bool compares = true;
    /// The column counts only in the rows where this byte of the same group is not 0: a component's presence.
    std::optional<ColumnPlace> where{};
};

/// What it takes to read a column's values from a store that another schema wrote.
struct Keeping {
    bool is_signed = false;
    /// The value for a stored entity that lacks the column and has the byte `Watching::where`.
    int64_t initial = 0;
};

/// All that is known of one column: where it lies, and how it is hashed, replicated and stored.
struct ColumnSpec {
    std::string name;
    ColumnPlace place;
    /// False for what is local to this process, or is derived anew in each tick.
    bool hashed = true;
    Sharing sharing{};
    Watching watching{};
    Keeping keeping{};
    /// What stored records call the column, if that is not its name. It survives a rename.
    std::string key{};
    /// The column has 8 bytes, which are a BlobId in the pool of its chunk.
    bool is_blob = false;

    [[nodiscard]] const std::string& stored_name() const { return key.empty() ? name : key; }
};

/// The columns of a world. Whatever is declared here is migrated, hashed, saved and replicated, with no code
/// for it.
class Schema {
public:
    /// Declares the built-in columns.
    Schema();

    [[nodiscard]] Result<ColumnGroup> add_group();
    /// For the simulation's own columns. A game with the most components leaves no group, so those columns
    /// then share the one that was declared last.
    [[nodiscard]] ColumnGroup add_or_share_group();

    template <class T>
    [[nodiscard]] Result<Column<T>> add(std::string_view name, ColumnGroup group) {
        const auto added = column::after<T>({.group = group, .offset = row_bytes(group)});
        if (auto declared =
                declare({.name = std::string(name), .place = added, .keeping = {std::is_signed_v<T>}});
            !declared) {
            return std::unexpected(declared.error());
        }
        return added;
    }

    /// The same for a type that is known only at run time. `bytes` must be 1, 2, 4 or 8.
    [[nodiscard]] Result<ColumnPlace> add(std::string name, ColumnGroup group, uint8_t bytes);

    /// Adds a column of BlobIds.
    [[nodiscard]] Result<Column<BlobId>> add_blob(std::string name, ColumnGroup group);

    /// Has a declared column sent to clients.
    [[nodiscard]] Result<> share(std::string_view name, const Sharing& sharing);
    /// The column must exist.
    void watch(std::string_view name, const Watching& watching) {
        const_cast<ColumnSpec*>(find(name))->watching = watching;
    }
    void keep(std::string_view name, const Keeping& keeping) {
        const_cast<ColumnSpec*>(find(name))->keeping = keeping;
    }
    void store_as(std::string_view name, std::string key) {
        const_cast<ColumnSpec*>(find(name))->key = std::move(key);
    }

    /// Adds to revealed().
    void add_revealed(uint32_t bits) { revealed_ |= bits; }
    /// The `reveal::` bits.
    [[nodiscard]] uint32_t revealed() const { return revealed_; }

    [[nodiscard]] size_t group_count() const { return groups_.size(); }
    [[nodiscard]] std::span<const ColumnSpec> columns(ColumnGroup group) const {
        return groups_[static_cast<size_t>(group)];
    }
    [[nodiscard]] uint16_t row_bytes(ColumnGroup group) const {
        return columns(group).empty() ? 0 : columns(group).back().place.end();
    }
    /// Visits the columns of each group whose bit is set.
    template <class Visit>
    void for_each_column(uint64_t groups, Visit visit) const {
        for (size_t group = 0; group < groups_.size(); ++group) {
            for (size_t index = 0; (groups >> group & 1) != 0 && index < groups_[group].size(); ++index) {
                visit(groups_[group][index]);
            }
        }
    }
    /// A bit for each group that has a blob column.
    [[nodiscard]] uint64_t blob_groups() const { return blob_groups_; }
    [[nodiscard]] size_t blob_column_count() const { return blob_columns_.size(); }
    /// As for_each_column(), but only the blob columns, as Column<BlobId>.
    template <class Visit>
    void for_each_blob_column(uint64_t groups, Visit visit) const {
        for (const Column<BlobId> place : blob_columns_) {
            if ((groups >> static_cast<int>(place.group) & 1) != 0) {
                visit(place);
            }
        }
    }
    /// Null if there is none.
    [[nodiscard]] const ColumnSpec* find(std::string_view name) const;
    /// As find(), by ColumnSpec::stored_name().
    [[nodiscard]] const ColumnSpec* find_stored(std::string_view key) const;

private:
    [[nodiscard]] Result<> declare(ColumnSpec spec);

    std::vector<std::vector<ColumnSpec>> groups_;
    std::vector<Column<BlobId>> blob_columns_;
    uint64_t blob_groups_ = 0;
    uint32_t revealed_ = 0;
};

} // namespace lpl
