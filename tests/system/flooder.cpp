#include "system/flooder.hpp"

#include "system/drawn_settings.hpp"

namespace lpl::test {
namespace {

constexpr uint64_t flooder_id = 100;

} // namespace

void Flooder::arrive() {
    lpl_token_def def = venue_.network.grant(flooder_id);
    def.timeout_seconds = 2;
    client_ = std::make_unique<testing::VirtualClient>(venue_.network.network, venue_.network.clock);
    client_->connect(testing::VirtualNetwork::mint(def));
}

void Flooder::update() {
    if (!client_) {
        return;
    }
    client_->update();
    client_->take_events();
    client_->messages.clear();
    if (!client_->connected()) {
        return;
    }
    for (const lpl_delivery delivery : {LPL_RELIABLE, LPL_RELIABLE, LPL_RELIABLE, LPL_UNRELIABLE}) {
        const testing::Bytes junk(venue_.random.below(1025), uint8_t{0xaa});
        (void)client_->send(junk, delivery);
    }
}

void Flooder::reset_budget() {
    since_ns_ = venue_.network.clock.now_ns();
    framed_bytes_ = 0;
}

// By docs/replication.md: each sort of message has the rate, and their bursts are 20 s and 2 s of it.
void Flooder::check_budget(const Frame& frame) {
    for (const PlayerMessage& message : frame.messages) {
        if (message.player == PlayerId{flooder_id}) {
            framed_bytes_ += message.size;
            venue_.findings.exercised["bytes of junk in frames"] += message.size;
        }
    }
    const uint64_t seconds = (venue_.network.clock.now_ns() - since_ns_) / ns_per_second + 1;
    // Each sort can overdraw by one fragment or message.
    const uint64_t allowed_kib = (20 + 2 + 2 * seconds) * upload_kib_per_second + 2;
    venue_.findings.expect(framed_bytes_ <= allowed_kib * 1024,
                           "one player has put {} bytes into frames in {} s", framed_bytes_, seconds);
}

} // namespace lpl::test
