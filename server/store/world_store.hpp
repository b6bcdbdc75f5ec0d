#pragma once

#include "store/store.hpp"

#include <memory>
#include <optional>

namespace lpl {

class WorldFolder;

/// The store of a world's folder, for the daemon that runs the world.
///
/// A call that meets damage in the file's structure rebuilds the file, and is then made again. The damaged
/// file is moved into a folder beside the new one, and is never removed.
class WorldStore final : public Store {
public:
    /// The folder must have a world. If loss is accepted it looks through the whole file for damage, and also
    /// rebuilds one whose lost records cannot be named.
    [[nodiscard]] static Result<std::unique_ptr<WorldStore>> open(const WorldFolder& folder, bool accept_loss,
                                                                  const StoreLog& log);

    [[nodiscard]] Result<> write(std::span<const Record> records, std::span<const RecordId> erased) override;
    [[nodiscard]] Result<std::vector<Listed>> list(const Listing& which) override;
    [[nodiscard]] Result<Bytes> read(const RecordId& id) override;
    [[nodiscard]] Result<uint64_t> size_bytes() override;
    [[nodiscard]] uint32_t format() const override { return inner_ ? inner_->format() : store_format; }
    [[nodiscard]] bool damaged() const override { return repair_error_.has_value(); }

    /// Copies the file into a folder beside it, unless an earlier copy or repair of this store's has kept
    /// one.
    [[nodiscard]] Result<> keep_original();

private:
    WorldStore(std::string file, bool accept_loss, StoreLog log)
        : file_(std::move(file)), accept_loss_(accept_loss), log_(std::move(log)) {}

    template <class Call>
    auto with_repair(Call call);
    [[nodiscard]] Result<> connect();
    /// Rebuilds the file, and leaves it closed.
    [[nodiscard]] Result<> repair(const Error& cause);
    [[nodiscard]] Result<> replace_with_rebuilt();

    std::string file_;
    bool accept_loss_;
    StoreLog log_;
    /// Null while the file is closed.
    std::unique_ptr<Store> inner_;
    bool original_is_kept_ = false;
    uint32_t repairs_ = 0;
    /// Why the latest repair failed. The next repair is tried only after some more calls have failed, since
    /// each repair reads the file.
    std::optional<Error> repair_error_;
    uint32_t failures_between_repairs_ = 1;
    uint32_t failures_until_repair_ = 0;
};

} // namespace lpl
