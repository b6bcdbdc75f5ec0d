#pragma once

#include "core/bytes.hpp"
#include "core/net/address.hpp"
#include "world/chunks/chunk.hpp"

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace lpl {

/// The number of a node's lease, so a node that has lost one comes back as another.
enum class NodeId : uint64_t { none = 0 };

/// Above every chunk's Morton key.
inline constexpr uint64_t key_bound = uint64_t{1} << 42;

/// One node, as the partition map lists it.
struct Member {
    NodeId id = NodeId::none;
    std::string name;
    /// Where the other nodes reach this one.
    Address address{};
    /// The member owns the chunks from this Morton key up to the next member's.
    uint64_t first_key = 0;

    friend bool operator==(const Member&, const Member&) = default;
};

/// A fencing token. The store takes only writes under the latest fence that was claimed, so a node that has
/// been left behind cannot overwrite a newer epoch's checkpoint.
struct Fence {
    /// Drawn at random for etcd's first partition map, since the revisions of one etcd say nothing of
    /// another's.
    uint64_t lineage = 0;
    uint64_t epoch = 0;

    friend bool operator==(Fence, Fence) = default;
};

/// Which node owns which chunks. A member's index in `members` is its rank, and rank 0 is the leader.
struct PartitionMap {
    static constexpr size_t no_rank = SIZE_MAX;

    /// An epoch starts from the store's latest checkpoint, and its number is the revision of its first map.
    /// That map is proposed with epoch 0.
    Fence fence;
    /// The map's revision in etcd. In a proposal, that of the map which it is to replace.
    uint64_t revision = 0;
    /// False for an epoch's first map, under which the members load the world and report where it lies.
    bool placed = false;
    std::vector<Member> members;

    [[nodiscard]] size_t rank_of(NodeId id) const;
    [[nodiscard]] bool has(NodeId id) const { return rank_of(id) != no_rank; }
    [[nodiscard]] size_t owner_of(uint64_t key) const;
    [[nodiscard]] size_t owner_of(ChunkCoord chunk) const { return owner_of(morton_key(chunk)); }
    [[nodiscard]] uint64_t end_key(size_t rank) const {
        return rank + 1 < members.size() ? members[rank + 1].first_key : key_bound;
    }
};

/// All that the nodes of a mesh must agree in, as values by name.
using Configuration = std::map<std::string, std::string>;

/// What a living node says of itself.
struct Registration {
    Member member;
    Configuration configuration;
};

// As etcd holds them, in JSON. The readers give nothing for text that is malformed.
[[nodiscard]] std::string to_text(const PartitionMap& partition_map);
[[nodiscard]] std::string to_text(const Registration& registration);
[[nodiscard]] std::optional<PartitionMap> read_partition_map(std::string_view text, uint64_t revision);
[[nodiscard]] std::optional<Registration> read_registration(std::string_view text);

// As a tick message holds a partition map.
void write_partition_map(ByteWriter& out, const PartitionMap& partition_map);
[[nodiscard]] std::optional<PartitionMap> read_partition_map(ByteReader& in);

} // namespace lpl
