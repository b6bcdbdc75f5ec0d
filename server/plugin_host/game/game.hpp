#pragma once

#include "core/error.hpp"

#include <memory>
#include <optional>

namespace lpl {

class Plugins;
class Simulation;

/// The game plugins' handlers and systems, as systems of a simulation.
///
/// To check determinism, each routine runs twice in each tick from the same state: as a trial that is taken
/// back, and then for real. A clock, a random number or state that is kept outside the host makes the two
/// differ. So does a dependence on the order of rows, which the trial sees in another.
class Game {
public:
    /// The simulation must have been made with Declarations::apply_to(), and must not step once this is gone.
    /// The plugins must outlive it.
    [[nodiscard]] static Result<std::unique_ptr<Game>> install(Plugins& plugins, Simulation& simulation,
                                                               bool check_determinism);
    ~Game();

    /// Names the first routine that the check found not to be deterministic.
    [[nodiscard]] const std::optional<Error>& fault() const;

private:
    struct Parts;
    explicit Game(std::unique_ptr<Parts> parts);

    std::unique_ptr<Parts> parts_;
};

} // namespace lpl
