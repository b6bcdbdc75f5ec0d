#include "peers/bullet.hpp"

#include <BulletCollision/CollisionShapes/btHeightfieldTerrainShape.h>
#include <btBulletDynamicsCommon.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <deque>
#include <map>

namespace lpl::bench {
namespace {

btVector3 to_bullet(const Float3& v) {
    return {v.x, v.y, v.z};
}

Float3 from_bullet(const btVector3& v) {
    return {v.x(), v.y(), v.z()};
}

/// Past its pools Bullet drops nothing, but goes to the heap for each pair.
btDefaultCollisionConstructionInfo pools_for(size_t bodies) {
    btDefaultCollisionConstructionInfo pools;
    pools.m_defaultMaxPersistentManifoldPoolSize += static_cast<int>(2 * bodies);
    pools.m_defaultMaxCollisionAlgorithmPoolSize += static_cast<int>(2 * bodies);
    return pools;
}

/// Bullet's own plane has a bounding box so large that optimising the broad phase overflows and crashes.
class BoundedPlane final : public btStaticPlaneShape {
public:
    explicit BoundedPlane(float half_extent) : btStaticPlaneShape({0, 1, 0}, 0), half_extent_(half_extent) {}

    void getAabb(const btTransform& /*transform*/, btVector3& low, btVector3& high) const override {
        low = {-half_extent_, -half_extent_, -half_extent_};
        high = {half_extent_, 0, half_extent_};
    }

private:
    float half_extent_;
};

class BulletPeer final : public Peer {
public:
    explicit BulletPeer(const PeerScene& scene)
        : ground_shape_(scene.ground_half_extent), configuration_(pools_for(scene.bodies.size())),
          tick_seconds_(scene.tick_seconds) {
        world_.setGravity({0, -scene.gravity, 0});
        world_.getSolverInfo().m_numIterations = static_cast<int>(scene.iterations);
        world_.getSolverInfo().m_restitutionVelocityThreshold = scene.restitution_min_speed;
        world_.setForceUpdateAllAabbs(false); // Or sleeping bodies would cost a tree update each.
        gDeactivationTime = scene.sleep_seconds;

        btRigidBody::btRigidBodyConstructionInfo settings(0, nullptr, &ground_shape_);
        // Bullet multiplies the two bodies' values.
        settings.m_friction = std::sqrt(scene.friction);
        settings.m_restitution = std::sqrt(scene.restitution);
        add_scenery(scene, settings);

        // Bullet multiplies a velocity by (1 - damping) ^ dt.
        settings.m_linearDamping = 1 - std::pow(scene.damping_per_tick, 1 / scene.tick_seconds);
        settings.m_linearSleepingThreshold = scene.sleep_speed;
        for (const PeerBody& box : scene.bodies) {
            settings.m_collisionShape = box_shape(box.half_extents);
            settings.m_mass = box.mass;
            settings.m_friction = box.frictionless ? 0 : std::sqrt(scene.friction);
            settings.m_startWorldTransform.setOrigin(to_bullet(box.position));
            btRigidBody& body = bodies_.emplace_back(settings);
            body.setAngularFactor(0);
            body.setLinearVelocity(to_bullet(box.velocity));
            if (!box.may_sleep) {
                body.setActivationState(DISABLE_DEACTIVATION);
            }
            world_.addRigidBody(&body);
        }
        broad_phase_.optimize();
    }

    // The world searches all pairs for each body that it lets go, which takes minutes unless none are left.
    ~BulletPeer() override {
        struct RemoveAll final : btOverlapCallback {
            bool processOverlap(btBroadphasePair& /*pair*/) override { return true; }
        } remove_all;
        broad_phase_.getOverlappingPairCache()->processAllOverlappingPairs(&remove_all, &dispatcher_);
    }

    [[nodiscard]] std::string version() const override {
        return fmt::format("{}.{}", btGetVersion() / 100, btGetVersion() % 100);
    }
    [[nodiscard]] unsigned threads() const override { return 1; }

    [[nodiscard]] Result<> step(std::span<const PeerSteering> steering) override {
        for (const PeerSteering& steer : steering) {
            btRigidBody& body = bodies_[steer.body];
            body.setLinearVelocity({steer.x, body.getLinearVelocity().y(), steer.z});
            body.activate();
        }
        world_.stepSimulation(tick_seconds_, 0); // With no substeps it takes exactly one step of this length.
        return {};
    }

    [[nodiscard]] BodyMotion state(uint32_t index) const override {
        const btRigidBody& body = bodies_[index];
        return {from_bullet(body.getWorldTransform().getOrigin()), from_bullet(body.getLinearVelocity()),
                body.isActive()};
    }

private:
    btBoxShape* box_shape(const Float3& half) {
        return &shapes_.try_emplace({half.x, half.y, half.z}, to_bullet(half)).first->second;
    }

    void add_scenery(const PeerScene& scene, btRigidBody::btRigidBodyConstructionInfo settings) {
        const auto add = [&](btCollisionShape* shape, const btVector3& position) {
            settings.m_collisionShape = shape;
            settings.m_startWorldTransform.setOrigin(position);
            world_.addRigidBody(&scenery_.emplace_back(settings));
        };
        if (scene.ground_half_extent != 0) {
            add(&ground_shape_, {0, 0, 0});
        }
        for (const PeerBody& box : scene.static_boxes) {
            add(box_shape(box.half_extents), to_bullet(box.position));
        }
        if (const auto& terrain = scene.terrain) {
            heights_ = terrain->heights;
            const float highest = std::ranges::max(heights_);
            const auto side = static_cast<int>(terrain->side);
            terrain_shape_.emplace(side, side, heights_.data(), 0.F, highest, 1, true);
            terrain_shape_->setLocalScaling({terrain->spacing, 1, terrain->spacing});
            // Bullet centres it.
            const float width = terrain->spacing * static_cast<float>(side - 1);
            add(&*terrain_shape_, to_bullet(terrain->origin) + btVector3(width, highest, width) / 2);
        }
        for (const auto& [a, b, c] : scene.triangles) {
            triangles_.addTriangle(to_bullet(a), to_bullet(b), to_bullet(c));
        }
        if (!scene.triangles.empty()) {
            add(&mesh_shape_.emplace(&triangles_, true), {0, 0, 0});
        }
    }

    BoundedPlane ground_shape_;
    std::map<std::array<float, 3>, btBoxShape> shapes_;
    std::vector<float> heights_;
    std::optional<btHeightfieldTerrainShape> terrain_shape_;
    btTriangleMesh triangles_;
    std::optional<btBvhTriangleMeshShape> mesh_shape_;
    std::deque<btRigidBody> scenery_;
    std::deque<btRigidBody> bodies_;

    btDefaultCollisionConfiguration configuration_;
    btCollisionDispatcher dispatcher_{&configuration_};
    btDbvtBroadphase broad_phase_;
    btSequentialImpulseConstraintSolver solver_;
    btDiscreteDynamicsWorld world_{&dispatcher_, &broad_phase_, &solver_, &configuration_};
    float tick_seconds_;
};

} // namespace

std::unique_ptr<Peer> make_bullet_peer(const PeerScene& scene) {
    return std::make_unique<BulletPeer>(scene);
}

} // namespace lpl::bench
