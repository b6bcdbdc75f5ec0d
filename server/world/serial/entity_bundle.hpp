#pragma once

#include "world/chunks/rows.hpp"
#include "world/relations.hpp"

namespace lpl {

/// Whole families of entities, apart from any world.
struct EntityBundle {
    std::vector<Rows> rows;
    Relations relations;

    [[nodiscard]] uint32_t size() const;
    /// What the entities add to the hash of a world that holds them.
    [[nodiscard]] uint64_t hash(const Schema& schema) const;
};

/// The world that stored rows are read for.
struct RowConfiguration {
    const Schema& schema;
    int chunk_shift;
    uint32_t max_rows;
    /// These traits are cleared in each row that is read.
    uint32_t without_traits = 0;
};

/// The bytes name their columns by their keys, and depend on no order of rows and no chunk size.
void write_rows(ByteWriter& out, std::span<const Rows> rows, const Schema& schema);
/// How many rows read_rows() would give.
[[nodiscard]] inline uint64_t count_rows(ByteReader in) {
    return in.count(1);
}
/// Adds to `rows`, sorted into chunks. A column that the schema lacks is dropped, one that the bytes lack
/// gets its initial value, and a value is cut to what its column now holds. Bytes that their column cannot
/// hold are dropped. Each body is checked.
[[nodiscard]] Result<> read_rows(ByteReader& in, const RowConfiguration& configuration,
                                 std::vector<Rows>& rows);

void write_bundle(ByteWriter& out, const EntityBundle& bundle, const Schema& schema);
[[nodiscard]] Result<EntityBundle> read_bundle(ByteReader& in, const RowConfiguration& configuration);

/// Whether the names and links are of these entities alone, and agree with their traits.
[[nodiscard]] bool relations_fit(const Relations& relations, std::span<const Rows> rows);

} // namespace lpl
