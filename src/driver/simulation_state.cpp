// Saves and restores a Simulation. The header is JSON, and the states are raw bytes.
#include "chain/weight.hpp"
#include "driver/simulation.hpp"
#include "storage/update_json.hpp"

namespace phisweep {
namespace {

constexpr int saved_format = 1;

}  // namespace

// Calls visit(key, number) for each single number of the header.
template <class Self, class Visit>
void Simulation::for_each_number(Self& self, const Visit& visit) {
  visit("steps", self.history_.steps);
  visit("disturbed_at", self.history_.disturbed_at);
  visit("thermalised", self.history_.thermalised);
  visit("steps_in_row", self.history_.steps_in_row);
  visit("measured", self.history_.measured);
  visit("time_offset", self.history_.time_offset);
  visit("checked_rows", self.state_->decisions.checked_rows);
  visit("thermalisation", self.state_->decisions.thermalisation);
  visit("gave_up", self.state_->decisions.gave_up);
  visit("mass2", self.point_->action.mass2);
  visit("particles", self.point_->particles);
}

Simulation::Saved Simulation::save() const {
  const Shape& shape = point_->shape;
  Json header = {{"format", saved_format},
                 {"run", Json::parse(run_.written)},
                 {"directory", run_.directory.string()},
                 {"chain_version", shape.chain_version},
                 {"update", to_json(update())}};
  for_each_number(*this, [&](const char* key, auto number) { header[key] = number; });
  for (const ChainState& chain : state_->chains)
    header["chains"].push_back({chain.accepted.hits, chain.accepted.trajectories, chain.work});
  if (point_->multicanonical) header["slopes"] = point_->multicanonical->weight->slopes();

  Saved saved{header.dump(), std::vector<std::byte>(point_->replicas * shape.state_bytes())};
  for (int64_t at = 0; at < std::ssize(saved.states); at += shape.field_bytes()) {
    set_->ensemble().read_field(static_cast<int>(at / shape.state_bytes()),
                                at % shape.state_bytes(),
                                std::span(saved.states).subspan(at, shape.field_bytes()));
  }
  return saved;
}

Simulation::Simulation(std::string_view header_text, std::span<const std::byte> states,
                       const Backend& backend)
    : backend_(backend) {
  Json header = Json::parse(header_text);
  if (header.at("format") != saved_format)
    throw InputError("this simulation was saved by a later phisweep; upgrade to open it");
  run_ = parse_run(header.at("run").dump(), header.at("directory").get<std::string>(),
                   {"chain_version=" + header.at("chain_version").dump()});
  point_ = only_point_of(run_);
  warnings.clear();
  const Shape& shape = point_->shape;
  if (std::ssize(states) != point_->replicas * shape.state_bytes() ||
      std::ssize(header.at("chains")) != point_->replicas)
    throw InputError("this saved simulation is damaged: its fields do not fit its lattice");

  for_each_number(*this, [&](const char* key, auto& number) { header.at(key).get_to(number); });
  state_->update = take_update(header.at("update"));
  for (const Json& chain : header.at("chains"))
    state_->chains.push_back({{}, {chain.at(0), chain.at(1)}, 0, chain.at(2)});
  if (auto& range = point_->multicanonical) {
    range->weight = std::make_shared<const Weight>(range->from, range->to,
                                                   header.at("slopes").get<std::vector<double>>());
  }
  set_ = new_set(*point_, *state_);
  for (int64_t at = 0; at < std::ssize(states); at += shape.field_bytes()) {
    set_->ensemble().write_field(static_cast<int>(at / shape.state_bytes()),
                                 at % shape.state_bytes(), states.subspan(at, shape.field_bytes()));
  }
}

}  // namespace phisweep
