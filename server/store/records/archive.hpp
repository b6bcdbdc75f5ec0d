#pragma once

// What a store's records add up to.

#include "core/function_ref.hpp"
#include "store/records/records.hpp"

#include <memory>

namespace lpl {

class Simulation;
struct Page;
struct EntityBundle;
struct RowConfiguration;

/// Which ticks a store has.
struct Extent {
    /// The ticks of the checkpoints and of the records of rules. Both lists rise, and neither is empty.
    std::vector<Tick> checkpoints;
    std::vector<Tick> rules;
    Tick first = 0;
    Tick last = 0;
    /// Why the journal's last record does not count.
    std::optional<Error> torn_tail;

    /// The latest checkpoint at or before the tick, or else the first.
    [[nodiscard]] Tick checkpoint_for(Tick tick) const;
    /// The tick of the rules under which the tick after `tick` is made.
    [[nodiscard]] Tick rules_after(Tick tick) const;
    /// As rules_after(), but rules that have made no tick yet do not count.
    [[nodiscard]] Tick rules_to_load(Tick checkpoint) const {
        return rules_after(checkpoint == last && checkpoint != 0 ? checkpoint - 1 : checkpoint);
    }
};

[[nodiscard]] Result<Extent> read_extent(Store& store);

/// Of pieces of one kind in the order of their ticks, those that still hold after the last.
[[nodiscard]] std::vector<Listed> still_holding(std::span<const Listed> pieces);
/// As still_holding(), for all pieces of a kind from `first` to `last`.
[[nodiscard]] Result<std::vector<Listed>> list_holding(Store& store, RecordKind kind, Tick first, Tick last);

/// Hands over the chunks and sections of a checkpoint, a few at a time and with their checksums checked. At
/// the end it fails if any piece was missing.
[[nodiscard]] Result<> read_pieces(Store& store, const Checkpoint& checkpoint,
                                   FunctionRef<Result<>(std::span<Record>)> take);

/// Replaces the simulation's state. If `rules` are those that the checkpoint was written under, the hash must
/// match too. The level is read unless the simulation has it already. After an error the simulation is of no
/// more use.
[[nodiscard]] Result<> load_checkpoint(Store& store, Tick tick, Simulation& simulation, const Rules& rules);

[[nodiscard]] Result<std::shared_ptr<const EntityBundle>> read_page(Store& store, const Page& page,
                                                                    const RowConfiguration& configuration);

/// Reads frames, fastest in the order of their ticks.
class JournalReader {
public:
    explicit JournalReader(Store& store) : store_(store) {}

    /// False if the journal does not have the tick. The frame gets its pages and its level too.
    [[nodiscard]] Result<bool> read(Tick tick, const RowConfiguration& configuration, Frame& frame,
                                    std::optional<uint64_t>& hash);

private:
    Store& store_;
    JournalPart part_;
    std::vector<ByteView> entries_;
};

} // namespace lpl
