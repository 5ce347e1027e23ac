"""ASGRL (Guan, Sreedharan and Kambhampati 2022), the shaping paper's baseline."""
