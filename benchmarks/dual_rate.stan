// The pooled dual-rate model, non-centred, with cuebandit's priors. Two arms and one condition.
data {
  int<lower=1> people;
  int<lower=1> games;
  int<lower=1> trials;
  array[people, games] vector<lower=-1, upper=1>[trials] side;  // +1 for the first arm
  array[people, games] vector<lower=0, upper=1>[trials] reward;
}
transformed data {
  array[people, games] vector[trials] repeated;  // +1 where the last arm was taken again
  for (i in 1:people) {
    for (g in 1:games) {
      repeated[i, g] = append_row(0, side[i, g][2:] .* side[i, g][:(trials - 1)]);
    }
  }
}
parameters {
  vector[4] typical;  // logits of gain_rate, loss_rate, inverse_temperature and stickiness
  vector<lower=0>[4] spread;
  cholesky_factor_corr[4] root;
  matrix[4, people] z;
}
transformed parameters {
  matrix[4, people] free = rep_matrix(typical, people) + diag_pre_multiply(spread, root) * z;
}
model {
  // Beta priors on the typical values, with the Jacobian of the logit.
  target += dot_product([1, 1, 1, 6]', log_inv_logit(typical));
  target += dot_product([1, 1, 4, 6]', log1m_inv_logit(typical));
  spread ~ std_normal();
  root ~ lkj_corr_cholesky(2);
  to_vector(z) ~ std_normal();
  for (i in 1:people) {
    vector[4] unit = inv_logit(free[:, i]);
    for (g in 1:games) {
      vector[2] value = [0.5, 0.5]';
      vector[trials] lead;  // of the chosen arm
      for (t in 1:trials) {
        int arm = side[i, g][t] > 0 ? 1 : 2;
        real error = reward[i, g][t] - value[arm];
        lead[t] = value[arm] - value[3 - arm];
        value[arm] += (error > 0 ? unit[1] : unit[2]) * error;
      }
      target += bernoulli_logit_lupmf(1 | 50 * unit[3] * lead + (20 * unit[4] - 10) * repeated[i, g]);
    }
  }
}
