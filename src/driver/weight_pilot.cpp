// Runs the walkers from which a multicanonical point's W is learnt.
#include <deque>

#include "driver/batch.hpp"
#include "driver/pilot.hpp"
#include "driver/weight_search.hpp"
#include "driver/weighted_ensemble.hpp"

namespace phisweep {
namespace {

// The stages of the other pilots have the keys before this one.
constexpr int first_walker_key = 16;

bool tune_together(std::span<PointStore* const> stores, const EnsembleFactory& factory,
                   const std::function<bool()>& should_stop) {
  std::deque<WeightSearch> searches;
  std::vector<Chain> chains;
  std::vector<WeightedEnsemble::Target> targets;
  for (const PointStore* store : stores) {
    const Point& point = store->point();
    const WeightSearch& search = searches.emplace_back(*point.multicanonical);
    // While W is rough, long trials would all be undone.
    Update update = store->state.update;
    if (update.overrelaxation > 3) {
      update.overrelaxation = 3;
      update.overrelaxation_spread = 2;
    }
    Chain chain = chains_of(point, update, 0, 1)[0];
    for (int walker = 0; walker < point.multicanonical->pilot_replicas; ++walker) {
      chain.key = pilot_key(point, first_walker_key + walker);
      chains.push_back(chain);
      targets.push_back({&point, &search.weight()});
    }
  }
  WeightedEnsemble ensemble(factory, chains, targets);
  for (int chain = 0; const PointStore* store : stores) {
    // A stored start has fields for the point's own replicas alone.
    const int starts = store->start_file().empty() ? INT32_MAX : store->point().replicas;
    for (int walker = 0; walker < store->point().multicanonical->pilot_replicas; ++walker)
      start_chain(*store, walker % starts, ensemble, chain++);
  }
  std::vector<double> variables;
  for (uint64_t step = 0; !std::ranges::all_of(searches, &WeightSearch::is_done); ++step) {
    if (should_stop()) return false;
    ensemble.advance(step, 1);
    int chain = 0;
    for (size_t number = 0; number < stores.size(); ++number) {
      variables.resize(stores[number]->point().multicanonical->pilot_replicas);
      for (double& variable : variables) variable = ensemble.variable_of(chain++);
      searches[number].take(variables);
    }
  }
  for (size_t number = 0; number < stores.size(); ++number)
    stores[number]->set_weight(searches[number].weight());
  return true;
}

}  // namespace

bool tune_weights(std::span<PointStore* const> stores, const EnsembleFactory& factory,
                  const std::function<bool()>& should_stop) {
  const auto walkers = [&](size_t number) {
    return stores[number]->point().multicanonical->pilot_replicas;
  };
  while (!stores.empty()) {
    int room = factory.chains_at_once(stores[0]->point().shape) - walkers(0);
    size_t count = 1;
    for (; count < stores.size() && walkers(count) <= room; ++count) room -= walkers(count);
    if (!tune_together(stores.first(count), factory, should_stop)) return false;
    stores = stores.subspan(count);
  }
  return true;
}

}  // namespace phisweep
