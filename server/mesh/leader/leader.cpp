#include "mesh/leader/leader.hpp"

#include <algorithm>

namespace lpl {

Lead::Lead(const MeshSettings& settings, uint32_t tick_rate, const Clock& clock, Registrar& registrar,
           Keeper& keeper)
    : clock_(clock), registrar_(registrar), keeper_(keeper), interval_ns_(settings.checkpoint_ms * ns_per_ms),
      balancer_(settings.imbalance, ns_per_second / tick_rate), begun_ns_(clock.now_ns()) {}

const Plan* Lead::direct(const Round& round, Saving& saving) {
    const uint64_t now_ns = clock_.now_ns();
    if (saving.begun_serial != saving.committed_serial) {
        const auto has_saved = [&](const Status& status) { return status.saved_serial == begun_.serial; };
        if (std::ranges::all_of(round.statuses, has_saved) && !std::exchange(committing_, true)) {
            keeper_.commit(begun_);
        }
        if (keeper_.committed() != begun_.serial) {
            return nullptr;
        }
        saving = {begun_.serial, begun_.serial, begun_.tick};
        took_ns_ = now_ns - begun_ns_;
    }
    // No checkpoint spans a change of plan, so each has the shares of one set of members, and one lead.
    if (const std::optional<Plan>& latest = round.roster.plan;
        latest && latest->fence == round.plan.fence && latest->revision > round.plan.revision) {
        return &*latest;
    }
    // Even those that someone waits for take at most half of the time.
    if (round.tick > saving.durable_tick &&
        now_ns - begun_ns_ >= (round.urgent ? std::min(interval_ns_, 2 * took_ns_) : interval_ns_)) {
        begun_ = {++saving.begun_serial, round.tick, std::vector<std::string>(round.plan.members.size())};
        std::ranges::transform(round.plan.members, begun_.writers.begin(), &Member::name);
        begun_ns_ = now_ns;
        committing_ = false;
    }
    return nullptr;
}

void Lead::amend(const Plan& plan, const Roster& roster, std::span<const NodeLoad> loads, const Post& post) {
    const auto is_stopping = [](const NodeLoad& load) { return load.status.has(Status::stopping); };
    if (roster.plan_revision != plan.revision || (plan.placed && std::ranges::all_of(loads, is_stopping))) {
        return;
    }
    Plan next = plan;
    next.placed = true;
    if (plan.placed) {
        for (size_t seat = loads.size(); seat-- > 0;) {
            if (is_stopping(loads[seat]) && loads[seat].status.has(Status::vacant) &&
                plan.members[seat].first_key == plan.end_key(seat)) {
                next.members.erase(next.members.begin() + static_cast<ptrdiff_t>(seat));
                return registrar_.propose(std::move(next));
            }
        }
        for (const auto& [member, terms] : roster.living) {
            if (!plan.has(member.id) && post.is_ready(member.id) &&
                plan.members.size() < MeshSettings::most_nodes) {
                // With no chunks, behind the busiest.
                const auto busiest =
                    std::ranges::max_element(loads, {},
                                             [](const NodeLoad& load) { return load.status.tick_ns; }) -
                    loads.begin();
                next.members.insert(next.members.begin() + busiest + 1, member)->first_key =
                    plan.end_key(static_cast<size_t>(busiest));
                return registrar_.propose(std::move(next));
            }
        }
    }
    if (const auto keys = balancer_.next(plan, loads)) {
        for (size_t seat = 0; seat < keys->size(); ++seat) {
            next.members[seat].first_key = (*keys)[seat];
        }
        registrar_.propose(std::move(next));
    }
}

} // namespace lpl
